package personal

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/gatehouse/gatehouse/classifiers/internal/ascii"
	"github.com/gatehouse/gatehouse/classifiers/internal/chars"
)

const (
	shortestKey = 12   // letters and digits in a row
	longestKey  = 2048 // bytes that a rule is shown after its keyword
	keywordLead = 64   // bytes before a key in which its keyword may stand
)

// rule is one of gitleaks' rules. Its patterns are compiled when its keyword is first seen beside something like a key.
type rule struct {
	ID, Regex, Path string
	Keywords        []string
	Entropy         float64
	SecretGroup     int
	Allowlists      []allowlist

	once    sync.Once
	pattern *regexp.Regexp
}

type allowlist struct {
	RegexTarget, Condition string
	Regexes, Stopwords     []string

	patterns []*regexp.Regexp
}

type keyword struct {
	text string
	rule *rule
}

// keywords are listed by their first two bytes.
type keywords [1 << 10][]keyword

func keywordSlot(a, b byte) int { return int(a&31)<<5 | int(b&31) }

var ruleSet = sync.OnceValue(func() *keywords {
	var set struct {
		Rules     []*rule
		Allowlist allowlist
	}
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &set); err != nil {
		panic(err) // it is a constant, which the tests read
	}
	table := new(keywords)
	for _, r := range set.Rules {
		if !r.adapt() {
			continue
		}
		r.Allowlists = append(r.Allowlists, allowlist{Stopwords: append([]string{"example"}, set.Allowlist.Stopwords...)})
		for _, text := range r.Keywords {
			slot := &table[keywordSlot(text[0], text[1])]
			*slot = append(*slot, keyword{text, r})
		}
	}
	return table
})

// adapt fits a rule that was written for files to traffic, and reports whether it is of use there.
func (r *rule) adapt() bool {
	if r.ID == "generic-api-key" { // in traffic, a mere "key" or "token" is mostly that of a cache or a page
		r.Keywords = strings.Fields("secret passw credential apikey api_key api-key access_token accesstoken auth_token authtoken refresh_token")
	}
	// What stands before the keyword does not change what is found, and is most of the cost.
	r.Regex = strings.ReplaceAll(r.Regex, `[\w.-]{0,50}?`, "")
	public := strings.HasSuffix(r.ID, "-id") || strings.Contains(r.ID, "-pub")
	return r.Path == "" && r.Regex != "" && !public && r.ID != "private-key" // privateKey reads a block of any length
}

func (r *rule) compile() {
	r.pattern = regexp.MustCompile(r.Regex)
	for i := range r.Allowlists {
		for _, text := range r.Allowlists[i].Regexes {
			r.Allowlists[i].patterns = append(r.Allowlists[i].patterns, regexp.MustCompile(text))
		}
	}
}

// findByRules runs the rules only around stretches that look random, so that ordinary text never meets a regular expression.
func (s *search) findByRules(text []byte) (found []span) {
	table, done := alnums(), 0
	s.effort += len(text) / 4
	for start, end := chars.NextRun(text, 0, shortestKey, table); start < end; start, end = chars.NextRun(text, end, shortestKey, table) {
		if !keyLike(text[start:min(end, start+32)]) {
			continue
		}
		end = chars.RunEnd(text, end, keyBytes())
		if bytes.HasSuffix(text[:end-min(end, 43)], []byte(" h1:")) {
			continue // the checksum of a Go module, whose name may well have "secret" in it
		}
		const after = 4 // padding, and what ends a key
		found, done = s.applyRules(found, text, max(done, start-keywordLead), min(end, start+shortestKey), end+after), end
	}
	return found
}

// alnums gives the small form of each letter and digit, and 0 for any other byte.
var alnums = sync.OnceValue(func() (table *[256]byte) {
	table = new([256]byte)
	for b, class := range classes() {
		if class&alnum != 0 {
			table[b] = byte(b) | 0x20
		}
	}
	return table
})

// keyBytes is not 0 for the bytes with which a key can go on.
var keyBytes = sync.OnceValue(func() *[256]byte {
	table := *alnums()
	for _, b := range []byte("_-+/.~") {
		table[b] = b
	}
	return &table
})

// keyLike tells random letters and digits from words, and from names in camel case.
func keyLike(word []byte) bool {
	class, changes, digits := classes(), 0, 0
	for i := 1; i < len(word); i++ {
		changes += int(min(1, class[word[i]]^class[word[i-1]]))
		digits += int(class[word[i]] & digit)
	}
	return digits > 0 && changes*6 >= len(word) || changes*5 >= len(word)*2 || changes == 0 && len(word) == 20
}

// applyRules applies each rule that has a keyword in text[from:to] to the text up to end.
func (s *search) applyRules(found []span, text []byte, from, to, end int) []span {
	table, tried := ruleSet(), make([]*rule, 0, 8)
	for i := from; i+1 < to; i++ {
		for _, k := range table[keywordSlot(text[i], text[i+1])] {
			if len(k.text) > 2 && at(text, i+2)&31 != k.text[2]&31 || !k.standsAt(text, i) || slices.Contains(tried, k.rule) {
				continue
			}
			start := skipBack(text, i, max(from, i-40))
			window := text[start:min(len(text), end, i+longestKey)]
			if s.effort -= len(window); s.effort < 0 {
				s.giveUp("it has too many things that look like keys")
				return found
			}
			tried = append(tried, k.rule)
			if first, last := k.rule.match(window); last > first {
				found = append(found, span{Secret, start + first, start + last})
			}
		}
	}
	return found
}

// skipBack goes to the start of the name that s[i] is in, and one byte further, since rules look there.
func skipBack(s []byte, i, limit int) int {
	for i > limit && (inToken(s[i-1]) || s[i-1] == '.') {
		i--
	}
	return max(0, i-1)
}

// standsAt wants a short keyword to begin a word, since any long random string holds it by chance.
func (k keyword) standsAt(s []byte, i int) bool {
	for n := range len(k.text) {
		if b := at(s, i+n); b != k.text[n] && (!ascii.Upper(b) || b|0x20 != k.text[n]) {
			return false
		}
	}
	return len(k.text) > 4 || !ascii.Alnum(at(s, i-1)) || at(s, i-2) == '\\' || strings.ContainsAny(k.text, "~_")
}

// match gives the place of the first secret that the rule finds and does not allow.
func (r *rule) match(text []byte) (start, end int) {
	r.once.Do(r.compile)
	for _, groups := range r.pattern.FindAllSubmatchIndex(text, 4) {
		start, end = groups[0], groups[1]
		if n := 2 * max(1, r.SecretGroup); n < len(groups) && groups[n+1]-groups[n] >= 8 {
			start, end = groups[n], groups[n+1]
		}
		secret := text[start:end]
		if entropy(secret) > r.Entropy && !slices.ContainsFunc(r.Allowlists, func(a allowlist) bool { return a.allows(secret, text[:groups[1]]) }) {
			return start, end
		}
	}
	return 0, 0
}

func (a allowlist) allows(secret, context []byte) bool {
	if a.Condition == "AND" { // it holds only in files of some name
		return false
	}
	if a.RegexTarget == "" {
		context = secret
	}
	plain := string(bytes.ToLower(secret))
	return slices.ContainsFunc(a.patterns, func(p *regexp.Regexp) bool { return p.Match(context) }) ||
		slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(plain, word) })
}

// entropy is Shannon's, in bits a byte.
func entropy(text []byte) (bits float64) {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	for _, count := range counts {
		if share := float64(count) / float64(len(text)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
