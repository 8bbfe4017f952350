package scrub

import (
	"bytes"
	"encoding/base64"
	"strings"
)

const (
	base64Letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	// base64Tail is how much encoded text may follow a credential and still be
	// shifted to make room for a surrogate of another length.
	base64Tail  = 240
	base64Reach = base64Tail + 16
)

// embedded is a credential inside a longer base64 text. Its first and last
// characters there depend on its neighbours, so only the middle is searched for.
type embedded struct {
	// lead counts the characters from the start of a group of four to the middle.
	lead             int
	urlSafe          bool
	value, surrogate []byte
}

func base64Patterns(value, surrogate string) (patterns []pattern) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset, lead := range []int{0, 2, 3} {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			if end := (offset + len(value)) * 8 / 6; end-lead >= 4 {
				patterns = append(patterns, pattern{
					find:   []byte(text[lead:end]),
					base64: &embedded{lead, encoding == base64.RawURLEncoding, []byte(value), []byte(surrogate)},
				})
			}
		}
	}
	return patterns
}

// replace decodes the groups around data[start:end], swaps the credential and
// encodes them again. It reads nothing before floor.
func (e *embedded) replace(data []byte, floor, start, end int) (from, to int, put []byte) {
	from, to = start-e.lead, end
	for to < len(data) && to-end < base64Tail && strings.IndexByte(base64Letters+"+/-_", data[to]) >= 0 {
		to++
	}
	surrogate := e.surrogate
	if to-end == base64Tail {
		to = from + (end-from+4)/4*4
		surrogate = []byte(fit(string(surrogate), len(e.value)))
	}
	if from >= floor {
		encoding := base64.RawStdEncoding
		if e.urlSafe || bytes.ContainsAny(data[from:to], "-_") {
			encoding = base64.RawURLEncoding
		}
		if plain, err := encoding.AppendDecode(nil, data[from:to]); err == nil && bytes.Contains(plain, e.value) {
			put = encoding.AppendEncode(nil, bytes.ReplaceAll(plain, e.value, surrogate))
			if len(surrogate) != len(e.value) {
				to, put = repad(data, from, to, put)
			}
			return from, to, put
		}
	}
	// It is not well-formed base64, or it differs from the credential in a few bits.
	return start, end, bytes.Repeat([]byte("A"), end-start)
}

// repad pads put, unless the text that it replaces shows that padding is left out.
func repad(data []byte, from, to int, put []byte) (int, []byte) {
	for to < len(data) && data[to] == '=' && (to-from)%4 != 0 {
		to++
	}
	for (to-from)%4 == 0 && len(put)%4 != 0 {
		put = append(put, '=')
	}
	return to, put
}
