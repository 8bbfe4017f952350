package personal

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/classifiers/internal/ascii"
	"github.com/gatehouse/gatehouse/classifiers/internal/chars"
	"github.com/gatehouse/gatehouse/internal/secret"
)

// Detail is something of the owner's own, as they registered it.
type Detail struct {
	Kind  Kind
	Value string
}

const (
	mostDetails   = 100
	longestDetail = 200 // bytes
	widestGap     = 4   // characters between two letters of a detail
	tail          = 4   // letters by which a spelling is looked up
	phoneTail     = 9   // digits that stay the same with or without the country's code
)

// Finder finds the owner's details as well as anybody's. It is safe for
// concurrent use, and one that is nil or zero knows no details.
type Finder struct {
	// slots names, for the last letters of a spelling, the list that it is in, or 0.
	slots *[1 << 14]uint8
	lists [][]spelling
}

func slot(ending uint32) uint32 { return ending * 0x9e3779b1 >> 18 }

// spelling is the letters and digits of one way to write a detail.
type spelling struct {
	Detail
	letters []rune
}

// NewFinder prepares to find these details in their ordinary spellings.
func NewFinder(details ...Detail) (*Finder, error) {
	if len(details) > mostDetails {
		return nil, fmt.Errorf("there are more than %d personal details; remove some", mostDetails)
	}
	if len(details) == 0 {
		return &Finder{}, nil
	}
	f := &Finder{slots: new([1 << 14]uint8), lists: make([][]spelling, 256)}
	for _, d := range details {
		ways, err := d.ways()
		if err != nil {
			return nil, err
		}
		for _, way := range ways {
			if l := letters(way); len(l) >= tail {
				var ending uint32
				for _, r := range l {
					ending = ending<<8 | uint32(byte(r))
				}
				list := uint8(slot(ending)%255 + 1)
				f.slots[slot(ending)], f.lists[list] = list, append(f.lists[list], spelling{d, l})
			}
		}
	}
	return f, nil
}

// letter gives the plain form of a letter or digit, and 0 for anything else.
func letter(r rune) rune {
	if table := shortLetters(); int(r) < len(table) {
		return table[r]
	}
	return letterSlowly(r)
}

// shortLetters has the characters of up to two bytes, which binary data is full of.
var shortLetters = sync.OnceValue(func() *[0x800]rune {
	var table [0x800]rune
	for r := range table {
		table[r] = letterSlowly(rune(r))
	}
	return &table
})

func letterSlowly(r rune) rune {
	if r >= utf8.RuneSelf {
		r = chars.Fold(r)
	}
	switch {
	case r < utf8.RuneSelf && ascii.Alnum(byte(r)):
		return r | 0x20
	case r >= utf8.RuneSelf && unicode.IsLetter(r):
		return r
	}
	return 0
}

func letters(s string) []rune {
	return slices.DeleteFunc([]rune(strings.Map(letter, s)), func(r rune) bool { return r == 0 })
}

// findOwn looks up the last letters that it has passed, and reads backwards from there.
func (f *Finder) findOwn(s []byte) (found []Finding) {
	if f == nil || f.slots == nil {
		return nil
	}
	var ending uint32
	for i := 0; i < len(s) && len(found) < mostFindings; {
		if !chars.StartsRune(uint16(s[i])<<8 | uint16(at(s, i+1))) {
			if i, ending = f.pass(s, i, ending); !ascii.Alnum(s[i-1]) {
				continue
			}
		} else {
			r, size := utf8.DecodeRune(s[i:])
			if i += size; size == 1 {
				continue
			}
			if r = letter(r); r == 0 {
				continue
			}
			ending = ending<<8 | uint32(byte(r))
		}
		for _, way := range f.lists[f.slots[slot(ending)]] {
			if start := way.endingAt(s, i); start >= 0 {
				found = append(found, Finding{Kind: way.Kind, Start: start, End: i, Value: secret.New(way.Value), Own: true})
			}
		}
	}
	return found
}

// pass reads ASCII, and bytes that are no text, until a spelling could end. It has no branch that depends on where words end.
func (f *Finder) pass(s []byte, i int, ending uint32) (int, uint32) {
	slots, table := f.slots, alnums()
	for pair := uint16(0); i < len(s); i++ {
		if pair = pair<<8 | uint16(s[i]); chars.StartsRune(pair) {
			return i - 1, ending
		}
		b := table[s[i]]
		ending = ending<<(b>>2&8) | uint32(b) // every small letter and digit has the bit that makes this shift 8
		if slots[slot(ending)] != 0 {
			return i + 1, ending
		}
	}
	return i, ending
}

// endingAt gives the start of the spelling if it ends at s[end], and otherwise -1.
func (way spelling) endingAt(s []byte, end int) int {
	if ascii.Alnum(at(s, end)) && ascii.Digit(s[end]) == ascii.Digit(s[end-1]) {
		return -1
	}
	i, gap, gaps := end, 0, 0
	for n := len(way.letters) - 1; n >= 0; {
		r, size := utf8.DecodeLastRune(s[:i])
		if r = letter(r); at(s, i-2) == '\\' && ascii.OneOf(s[i-1], "nrt") {
			r, size = 0, 2
		}
		switch i -= size; {
		case r == way.letters[n]:
			n, gap = n-1, 0
		case r != 0 || gap == widestGap || size == 0:
			return -1
		default:
			gap, gaps = gap+1, gaps+1
		}
	}
	numeric := way.Kind == Phone || way.Kind == Birthday
	switch joined := ascii.Alnum(at(s, i-1)) && at(s, i-2) != '\\'; {
	case joined && (way.Kind != Phone || !ascii.Digit(s[i-1])), numeric && gaps > 8:
		return -1
	case way.Kind == Name && gaps == 0 && s[i] < utf8.RuneSelf && strings.Contains(strings.TrimSpace(way.Value), " "):
		return -1 // a user name, as in a path
	}
	for limit := i - 6; way.Kind == Phone && i > limit && (ascii.Digit(at(s, i-1)) || at(s, i-1) == '+'); {
		i--
	}
	return i
}
