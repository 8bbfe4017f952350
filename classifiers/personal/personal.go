// Package personal finds personal data and secrets in what is going out.
//
// A finding makes the owner look, so a format counts by itself only where a
// checksum or a fixed prefix makes it unmistakable. The rest need a word nearby
// that says what they are. Cost is linear: each rule looks a bounded way around a word.
package personal

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/classifiers/internal/chars"
)

// Kind is what was found.
type Kind string

// The kinds of finding.
const (
	Card     Kind = "card"
	IBAN     Kind = "iban"
	Email    Kind = "email"
	Phone    Kind = "phone"
	Identity Kind = "identity"
	Address  Kind = "address"
	Secret   Kind = "secret"
)

// Finding says that text[Start:End] is, or encodes, something of this kind.
type Finding struct {
	Kind       Kind
	Start, End int
}

// layers is how many encodings, one inside another, are undone.
const layers = 3

// Find returns the findings in order. Those in base64 or hex cover the whole
// encoded run, once for each kind in it, so findings can overlap.
func Find(text []byte) []Finding { return find(text, layers) }

func find(text []byte, depth int) []Finding {
	found := findPlain(text)
	if depth == 0 {
		return found
	}
	chars.Encoded(text, func(start, end int, decoded []byte) {
		for _, f := range find(decoded, depth-1) {
			found = append(found, Finding{f.Kind, start, end})
		}
	})
	found = append(found, findEscaped(text, depth-1)...)
	slices.SortFunc(found, func(a, b Finding) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, cmp.Compare(a.Kind, b.Kind))
	})
	kept, reach := found[:0], map[Kind]int{}
	for _, f := range found {
		if f.End > reach[f.Kind] {
			kept, reach[f.Kind] = append(kept, f), f.End
		}
	}
	return kept
}

// Mask returns a copy of text with the kind in brackets, such as [card], in place of each finding.
func Mask(text []byte) []byte {
	masked, done := make([]byte, 0, len(text)), 0
	for _, f := range Find(text) {
		if f.Start >= done {
			masked = append(append(masked, text[done:f.Start]...), "["+f.Kind+"]"...)
		}
		done = max(done, f.End)
	}
	return append(masked, text[done:]...)
}

// The classes of bytes.
const (
	lower uint8 = 1 << iota
	upper
	digit
	joiner // may follow the first word of an address or a token
	alnum  = lower | upper | digit
)

var classes = sync.OnceValue(func() *[256]uint8 {
	var table [256]uint8
	for b := range byte(128) {
		switch {
		case isDigit(b):
			table[b] = digit
		case isUpper(b):
			table[b] = upper
		case isLetter(b):
			table[b] = lower
		case oneOf(b, "@_-.:"):
			table[b] = joiner
		}
	}
	return &table
})

// findPlain passes over prose at one test a byte, and stops only at words with a digit or a joiner.
func findPlain(s []byte) (found []Finding) {
	class, done := classes(), 0
	for i := 0; i < len(s); i++ {
		if class[s[i]] < digit {
			continue
		}
		start, end := i, i
		for start > done && class[s[start-1]]&alnum != 0 {
			start--
		}
		if start < i && at(s, start-1) == '\\' && oneOf(s[start], "nrt") {
			start++
		}
		for end < len(s) && class[s[end]]&alnum != 0 {
			end++
		}
		i = end
		if f := findAt(s, start, end); f.Kind != "" {
			f.Start = max(f.Start, done)
			found, done, i = append(found, f), f.End, f.End-1
		}
	}
	return found
}

// findAt judges what begins with the word s[start:end], which may be empty.
func findAt(s []byte, start, end int) Finding {
	if at(s, end) == '@' {
		return email(s, end)
	}
	if start == end {
		return Finding{}
	}
	if isDigit(s[start]) {
		return numeric(s, start, end)
	}
	if f := secret(s, start, end); f.Kind != "" {
		return f
	}
	if f := iban(s, start); f.Kind != "" {
		return f
	}
	return lettered(s, start, end)
}

func isDigit(b byte) bool  { return b-'0' < 10 }
func isUpper(b byte) bool  { return b-'A' < 26 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }
func isAlnum(b byte) bool  { return isLetter(b) || isDigit(b) }

func oneOf(b byte, set string) bool {
	for i := range len(set) {
		if set[i] == b {
			return true
		}
	}
	return false
}

// at is s[i], or a line break beyond either end.
func at(s []byte, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return '\n'
}

// skip passes at most limit bytes of a class.
func skip(s []byte, i, limit int, class func(byte) bool) int {
	for end := min(len(s), i+limit); i < end && class(s[i]); {
		i++
	}
	return i
}

// fits reports whether s has this shape, in which 9 is any digit and A any capital.
func fits(s []byte, shape string) bool {
	if len(s) != len(shape) {
		return false
	}
	for i, b := range s {
		if isDigit(b) {
			b = '9'
		} else if isUpper(b) {
			b = 'A'
		}
		if b != shape[i] {
			return false
		}
	}
	return true
}
