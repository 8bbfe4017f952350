package authd

import (
	"crypto/rand"
	"math/big"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// A surrogate's random part never has punctuation, even where the real one may:
// that suits every format, and no URL, form or JSON encoder will alter it.
const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hexits = digits + "abcdef"
	alnum  = digits + lower + upper
	// Clients parse numeric ids, and would lose a leading zero.
	numeric = "123456789"
)

// A shape has, for each character of a surrogate, those that may stand there.
// It is all that a surrogate takes from its secret.
type shape []string

func (s shape) literal(text string) shape { return append(s, strings.Split(text, "")...) }

func (s shape) random(alphabet string, n int) shape {
	for range n {
		s = append(s, alphabet)
	}
	return s
}

func (s shape) fits(text string) bool {
	if len(text) != len(s) {
		return false
	}
	for i, alphabet := range s {
		if strings.IndexByte(alphabet, text[i]) < 0 {
			return false
		}
	}
	return true
}

func (s shape) draw() string {
	text := make([]byte, len(s))
	for i, alphabet := range s {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet)))) // the system's reader cannot fail
		text[i] = alphabet[n.Int64()]
	}
	return string(text)
}

// A format describes one kind of token. Each group of its pattern is redrawn
// from the matching alphabet. Text outside the groups is copied, so a pattern
// may match only fixed, published text there.
type format struct {
	pattern   *regexp.Regexp
	alphabets []string
}

func newFormat(pattern string, alphabets ...string) format {
	return format{regexp.MustCompile("^(?:" + pattern + ")$"), alphabets}
}

var knownFormats = sync.OnceValue(func() []format {
	const prefixes = `gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt)-|` +
		`sk-ant-(?:api0[1-3]|admin01|oat01|ort01)-|sk-ant-|sk-(?:proj|svcacct|admin)-|sk-|` +
		`[srp]k_(?:live|test)_|whsec_|xox[abeprs]-|xapp-|AIza|ya29\.|GOCSPX-|` +
		`hf_|npm_|pypi-|gsk_|xai-|pplx-|r8_|lin_api_|ntn_|dckr_pat_|tskey-(?:api|auth)-|hv[sb]\.`
	return []format{
		newFormat(`github_pat_([[:alnum:]]{22})_([[:alnum:]]{59})`, alnum, alnum),
		newFormat(`xox[abprs]-(\d+)-(\d+)-(\d+)-([[:alnum:]]{20,})`, numeric, numeric, numeric, hexits),
		newFormat(`xox[abprs]-(\d+)-(\d+)-([[:alnum:]]{16,})`, numeric, numeric, alnum),
		newFormat(`A[KS]IA([A-Z0-9]{16,})`, upper+"234567"),
		newFormat(`(\d{5,16}):([\w-]{30,})`, numeric, alnum), // Telegram
		newFormat(`SG\.([\w-]{16,})\.([\w-]{16,})`, alnum, alnum),
		newFormat(`secret_([[:alnum:]]{43})`, alnum), // Notion
		newFormat(`eyJ([\w-]+)\.eyJ([\w-]+)\.([\w-]{16,})`, alnum, alnum, alnum),
		newFormat(`(?:sk-or-v1-|do[opr]_v1_|shp(?:at|ca|pa|ss)_|sk-|key-|dapi)([0-9a-f]{32,})`, hexits),
		newFormat(`(?:`+prefixes+`)([\w.-]{16,})`, alnum),
		newFormat(`([0-9a-f]{8})-([0-9a-f]{4})-([0-9a-f]{4})-([0-9a-f]{4})-([0-9a-f]{12})`,
			hexits, hexits, hexits, hexits, hexits),
		newFormat(`([0-9a-f]{32,})`, hexits),
		newFormat(`([0-9A-F]{32,})`, digits+"ABCDEF"),
	}
})

// plainFormats have no mark of their own, so a passphrase could match them too.
var plainFormats = sync.OnceValue(func() []format {
	return []format{
		newFormat(`([a-z0-9]{32,})`, lower+digits),
		newFormat(`([A-Z2-7]{32,})=*`, upper+"234567"),
		newFormat(`([A-Z0-9]{32,})`, upper+digits),
		newFormat(`([\w+/.-]{31,})([AEIMQUYcgkosw048])==?`, alnum, "AQgw"), // still decodes as base64
		newFormat(`([\w+/.-]{32,})`, alnum),
	}
})

// surrogateFor keeps the old surrogate if it suits the value, so that tasks
// and saved files which hold it go on working when a token is replaced.
func surrogateFor(value, old string) string {
	s := shapeOf(value)
	if s.fits(old) && old != value {
		return old
	}
	return s.draw()
}

func shapeOf(value string) shape {
	s := match(knownFormats(), value)
	if s == nil && looksRandom(value) {
		s = match(plainFormats(), value)
	}
	if s == nil {
		// The length or the alphabet of a password would help to guess it.
		s = s.literal("gatehouse_").random(alnum, 40)
	}
	return s
}

func match(formats []format, value string) shape {
	for _, f := range formats {
		at := f.pattern.FindStringSubmatchIndex(value)
		if at == nil {
			continue
		}
		var s shape
		done := 0
		for i, alphabet := range f.alphabets {
			start, end := at[2*i+2], at[2*i+3]
			s, done = s.literal(value[done:start]).random(alphabet, end-start), end
		}
		return s.literal(value[done:])
	}
	return nil
}

// looksRandom tells generated tokens from words: they often step into a digit
// or into a capital with no separator before it.
func looksRandom(value string) bool {
	steps, last := 0, ' '
	for _, r := range value {
		if unicode.IsLetter(last) && unicode.IsDigit(r) || unicode.IsDigit(last) && unicode.IsLetter(r) ||
			unicode.IsLower(last) && unicode.IsUpper(r) {
			steps++
		}
		last = r
	}
	return steps*6 >= len(value)
}
