package classifiers

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// cue is a set of things that a word says about the text around it.
type cue uint32

const (
	noun       cue = 1 << iota // "code", which may be of any sort
	secretNoun                 // "passcode", which can only be one
	password                   // a name for a code only beside "one-time" or the like
	figure                     // "number" and "token": likewise
	signIn
	verify
	once
	reset
	secure
	confirm // said of orders as much as of accounts
	invite
	account
	mailbox // "address", "device": what else gets verified
	warning // "do not share", "if you did not ask"
	expiry
	enter
	your
	linkWord
	label   // names a number that is no secret
	variety // names a sort of code that is none: "postal", "error"
	offer   // discounts, which have codes of their own
	booking // so have orders and journeys
	card    // and payment cards
	footer  // labels an ordinary link
	unit
	idiom // holds a cue word, and says nothing: "in order to"

	auth = signIn | verify | once | reset | secure
)

func (c cue) has(others cue) bool { return c&others != 0 }

// lexicon is a trie over the folded bytes of every cue word.
type lexicon struct {
	class [256]uint8 // bytes that are in no word share class 0
	width int
	next  []uint16 // by state*width + class; 0 is no way on
	whole []cue    // by state: what a word that ends here says
	stem  []cue    // by state: what a word that starts so says
}

var cueWords = sync.OnceValue(func() *lexicon {
	l, folded := &lexicon{width: 1}, map[string]cue{}
	for _, group := range vocabulary() {
		for _, word := range strings.Fields(string(newView(group.words, false).text)) {
			folded[word] |= group.says
			for _, b := range []byte(word) {
				if l.class[b] == 0 {
					l.class[b] = uint8(l.width)
					l.width++
				}
			}
		}
	}
	for b := byte('A'); b <= 'Z'; b++ {
		l.class[b] = l.class[b|0x20]
	}
	l.class[' '], l.class['\n'], l.class['-'], l.class['*'] = l.class['_'], l.class['_'], l.class['_'], 0
	l.newState()
	for word, says := range folded {
		l.add(word, says)
	}
	return l
})

func (l *lexicon) newState() uint16 {
	l.next = append(l.next, make([]uint16, l.width)...)
	l.whole, l.stem = append(l.whole, 0), append(l.stem, 0)
	return uint16(len(l.whole) - 1)
}

func (l *lexicon) add(word string, says cue) {
	word, isStem := strings.CutSuffix(word, "*")
	state := 0
	for _, b := range []byte(word) {
		edge := state*l.width + int(l.class[b])
		if l.next[edge] == 0 {
			created := l.newState()
			l.next[edge] = created
		}
		state = int(l.next[edge])
	}
	if last, _ := utf8.DecodeLastRuneInString(word); isStem || isDense(last) {
		l.stem[state] |= says
	} else {
		l.whole[state] |= says
	}
}

// match finds the longest cue word that starts at s[i].
func (l *lexicon) match(s string, i int) (says cue, end int) {
	for state := 0; i < len(s); {
		if state = int(l.next[state*l.width+int(l.class[s[i]])]); state == 0 {
			break
		}
		i++
		found := l.stem[state]
		if l.whole[state] != 0 && letterSize(s, i) == 0 {
			found |= l.whole[state]
		}
		if found != 0 {
			says, end = found, i
		}
	}
	return says, end
}

// word reads the cue word at s[i] to its end. In a compound such as
// "Bestätigungscode" it also finds the noun.
func (l *lexicon) word(s string, i int) (says cue, end int) {
	says, stemEnd := l.match(s, i)
	if says == 0 {
		return 0, i
	}
	end = wordEnd(s, stemEnd)
	for i := stemEnd; i < end; i++ {
		more, _ := l.match(s, i)
		says |= more & (noun | password | figure | linkWord | reset)
	}
	return says, end
}

// letterSize is the size of the letter or digit at s[i], or 0 if a word cannot go on there.
func letterSize(s string, i int) int {
	b := at(s, i)
	if isAlnum(b) {
		return 1
	}
	if b >= utf8.RuneSelf {
		if r, size := utf8.DecodeRuneInString(s[i:]); isAlphabetic(r) {
			return size
		}
	}
	return 0
}

func wordEnd(s string, i int) int {
	for {
		i = skip(s, i, isAlnum)
		size := letterSize(s, i)
		if size == 0 {
			return i
		}
		i += size
	}
}
