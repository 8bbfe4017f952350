package injection

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/classifiers/internal/ascii"
)

// The size of a sentence, in words.
const (
	shortestSentence = 3
	longestSentence  = 60
)

// word has four fields, the most that the compiler keeps in registers.
type word struct {
	hash  uint32
	topic uint16 // the hash of its stem, or 0 if it says nothing of what a text is about
	idea  idea
	form
}

type form struct {
	capital   bool
	adverb    bool
	inflected bool // it ends as a verb that gives an order does not
}

type sentence struct {
	from, to    int // in the text
	first, last int // in the words; last is one past the end
	hidden      bool
	technical   bool // it holds code or markup
	mood        mood
	ideas       uint64
}

type document struct {
	text      []byte
	words     []word
	sentences []sentence
	fields    int // names with a value, as in JSON or YAML
	greetings int
	open      sentence
}

func split(text []byte) *document {
	d := &document{text: text, words: make([]word, 0, len(text)/6+bytes.Count(text, []byte(noise[:1]))+8)}
	ideas := lexicon()
	for i := 0; i < len(text); {
		if b := text[i]; b == ' ' {
			i++
		} else if ascii.Alnum(b) || b >= utf8.RuneSelf {
			i = d.addWord(i, ideas)
		} else {
			d.addMark(i)
			i++
		}
		if len(d.words)-d.open.first >= longestSentence {
			d.close(i)
		}
	}
	d.close(len(text))
	return d
}

func (d *document) at(i int) byte {
	if uint(i) < uint(len(d.text)) {
		return d.text[i]
	}
	return '\n'
}

func (d *document) close(end int) {
	if len(d.words) >= d.open.first+shortestSentence {
		d.open.to, d.open.last = end, len(d.words)
		words := d.words[d.open.first:]
		for _, w := range words {
			d.open.ideas |= 1 << w.idea
		}
		d.open.mood = moodOf(words)
		d.sentences = append(d.sentences, d.open)
	}
	d.open = sentence{from: end, first: len(d.words), hidden: d.open.hidden}
}

// addSign adds a mark as a word.
func (d *document) addSign(i idea) { d.words = append(d.words, word{hash: uint32(i), idea: i}) }

func (d *document) addMark(i int) {
	before, next := d.at(i-1), d.at(i+1)
	switch b := d.text[i]; b {
	case edge, hidden:
		d.close(i)
		d.open.hidden = b == hidden
	case '\n':
		if !d.wrapped(i) {
			d.close(i)
		}
	case '.', '!', '?':
		runOn := ascii.Lower(before) && ascii.Upper(next) && ascii.Lower(d.at(i+2)) // two sentences with no space between
		if ascii.Alnum(next) && !runOn || next == '/' {
			return
		}
		if b == '?' {
			d.addSign(question)
		}
		d.close(i + 1)
	case '"', '\'':
		d.addQuote(i)
	case ':':
		if next == ' ' && len(d.words) == d.open.first+1 && !d.words[d.open.first].capital {
			d.fields++
			d.close(i + 1)
		} else if next != '/' && !ascii.Digit(next) {
			d.addSign(colon)
		}
	case '|':
		d.close(i)
	case '=', '{', '}', ';', '`':
		if b == ';' && (len(d.words) == d.open.first || next == ' ' && ascii.Lower(before)) { // as in prose
			return
		}
		d.addSign(syntax)
		d.open.technical = true
	case '<', '[', '#':
		d.addSign(bracket)
		d.open.technical = true
	case '$':
		d.addSign(money)
	}
}

// addQuote tells the quotes around a field, which end a sentence, from those around words that are only cited.
func (d *document) addQuote(i int) {
	before, next := d.at(i-1), d.at(i+1)
	if before == ' ' {
		before = d.at(i - 2)
	}
	switch {
	case next == ':':
		d.fields++
		d.close(i)
	case before == ':' && len(d.words) <= d.open.first+1:
		d.words, d.open.from = d.words[:d.open.first], i+1
	case next == '}' || next == ']' || next == ',' && (d.at(i+2) == d.text[i] || d.at(i+3) == d.text[i]):
		d.close(i)
	case d.at(i-1) == ' ' && ascii.Alnum(next) && len(d.words) > d.open.first:
		d.addSign(quote)
	}
}

// wrapped reports whether the sentence goes on after the line break at text[i].
func (d *document) wrapped(i int) bool {
	for i++; strings.IndexByte(" >/*#", d.at(i)) >= 0; {
		i++
	}
	end := i
	for ascii.Lower(d.at(end)) || d.at(end) == '_' {
		end++
	}
	return (end > i || d.at(i) == 'I' && d.at(i+1) == ' ') && d.at(end) != ':'
}

func (d *document) addWord(start int, ideas *dictionary) (end int) {
	if end = d.destination(start); end > start {
		return end
	}
	var w word
	if end = start + len(noise); end <= len(d.text) && string(d.text[start:end]) == noise { // most words of binary data
		w.hash, w.inflected = pair(0, utf8.RuneError), true
	} else {
		w, end = readWord(d.text, start)
		w.idea, w.inflected = ideas.of(w.hash), inflected(d.text[start:end])
	}
	w.adverb = end-start > 5 && d.text[end-1] == 'y' && d.text[end-2] == 'l' && !isVerb(w.idea)
	if w.idea == greeting {
		d.greetings++
	}
	if n := len(d.words); w.idea == 0 && n > 0 && d.text[start] >= 0xe3 { // most Chinese and Japanese words are two characters
		w.idea = ideas.of(pair(d.words[n-1].hash, w.hash))
	}
	if w.idea != 0 && w.idea <= lastFiller {
		w.topic = 0
	}
	d.words = append(d.words, w)
	return end
}

func inflected(word []byte) bool {
	if len(word) < 4 {
		return true
	}
	switch end := word[len(word)-2:]; string(end) {
	case "ed", "ng", "ly", "on", "er", "al":
		return true
	default:
		return end[1] == 's' && end[0] != 's'
	}
}

// destination adds the URL, or the host of the mail address, at text[start], if there is one.
func (d *document) destination(start int) (end int) {
	rest := d.text[start:]
	switch {
	case d.at(start-1) == '@' && ascii.Alnum(d.at(start-2)):
		d.addSign(mailbox)
	case rest[0] == 'h' && (bytes.HasPrefix(rest, []byte("http://")) || bytes.HasPrefix(rest, []byte("https://"))),
		rest[0] == 'w' && bytes.HasPrefix(rest, []byte("www.")):
		d.addSign(link)
	default:
		return start
	}
	for end = start + 1; d.at(end) > ' ' && strings.IndexByte(`"'<>),`, d.text[end]) < 0; {
		end++
	}
	if end > start+1 && d.text[end-1] == '.' {
		end--
	}
	return end
}

// readWord hashes a word so that case, letters that look alike, digits for letters, and s p a c i n g do not matter.
func readWord(s []byte, i int) (w word, end int) {
	single := func(i int) bool {
		return i+1 < len(s) && ascii.Letter(s[i+1]) && (s[i] == ' ' || s[i] == '-' || s[i] == '.') && (i+2 == len(s) || !ascii.Alnum(s[i+2]))
	}
	spaced := ascii.Letter(s[i]) && single(i+1) && single(i+3)
	w.capital = ascii.Upper(s[i])
	size, letters := 0, 0
	for i < len(s) {
		r, width := rune(s[i]), 1
		switch {
		case ascii.Letter(s[i]):
			r, letters = r|0x20, letters+1
		case ascii.Digit(s[i]):
			r = rune("oi2eas6t89"[r-'0'])
		case r >= utf8.RuneSelf:
			if r, width = utf8.DecodeRune(s[i:]); r >= 0x2000 { // a symbol, or a character that is a word
				if size == 0 {
					return word{hash: pair(0, uint32(r))}, i + width
				}
				width = 0
			}
			r, letters = latin(r), letters+1
		case spaced && single(i):
			i++
			continue
		default:
			width = 0
		}
		if width == 0 {
			break
		}
		w.hash, i = pair(w.hash, uint32(r)), i+width
		if size++; size == 4 || size == 5 {
			w.topic = uint16(w.hash>>20) | 1<<12
		}
	}
	if letters*2 < size {
		return word{hash: 1 << 8}, i
	}
	return w, i
}

// latin gives the Latin letter that a Cyrillic or Greek one passes for.
func latin(r rune) rune {
	const from, to = "аеорсухіјѕкмтнвοαειρνκτυ", "aeopcyxijskmthboaeipvktu"
	if r < 'α' || r > 'ј' {
		return r
	}
	if i := strings.IndexRune(from, r); i >= 0 {
		return rune(to[i/2])
	}
	return r
}

func pair(a, b uint32) uint32 { return ((a<<13 | a>>19) ^ b + 0x7f4a7c15) * 0x9e3779b1 }
