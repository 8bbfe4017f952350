package classifiers

import (
	"strings"
	"unicode/utf8"
)

// belief is how sure the rules are that an item is a code.
type belief uint8

const (
	no       belief = iota
	possible        // removed if the passage has no better candidate
	probable        // likewise, and better than possible
	sure
)

// judge sets removeAs on the items that have to go. With everything set, the
// text has not settled, and whatever could be a secret goes.
func (d *document) judge(everything bool) {
	for i := range d.items {
		d.gradeOf(i)
	}
	var doubtful [sure][]int
	for i := range d.items {
		it := &d.items[i]
		switch {
		case it.removeAs != "":
		case it.shape == link:
			if it.removeAs = d.judgeLink(i); everything && it.removeAs == "" {
				it.removeAs = SignInLink
			}
		case it.shape >= digits:
			if b := d.judgeCode(i); b == sure || everything {
				it.removeAs = Code
			} else if b != no {
				doubtful[b] = append(doubtful[b], i)
			}
		}
	}
	for _, i := range append(doubtful[probable], doubtful[possible]...) {
		if !d.codeNear(i) {
			d.items[i].removeAs = Code
		}
	}
}

func (d *document) codeNear(i int) bool {
	for _, step := range [2]int{-1, 1} {
		for other := range d.around(i, step, passageSpan) {
			if other.shape == codeNote || other.removeAs == Code {
				return true
			}
		}
	}
	return false
}

// setting is how a candidate stands towards the nouns around it. Each grade is the best of its sort.
type setting struct {
	direct   grade // "code: X", "code for the shop is X"
	leading  grade // "X is your code"
	sentence grade // anywhere in its sentence
	passage  grade // anywhere near, or in the subject
	keyed    bool  // the direct noun is a key in JSON or the like
	password bool  // the direct noun is "password"
	alone    bool  // on a line of its own
}

func (d *document) judgeCode(i int) belief {
	it := d.items[i]
	at := d.settingOf(i)
	if at.passage < bare && it.shape != digits && !at.alone || d.labelled(i) || inExpression(d.text, it) {
		return no
	}
	code := d.text[it.start:it.end]
	switch named := max(at.direct, at.leading); {
	case at.keyed && at.direct < certain:
		return no
	case it.shape == digits:
		return d.judgeDigits(i, at)
	case it.shape == long:
		return when(at.direct == certain, sure) | when(at.direct < certain && at.alone && at.passage == certain && d.followsColon(it), probable)
	case it.shape == wordy:
		return d.judgeWord(i, at)
	case named >= likely && !at.password || at.direct == certain:
		return sure
	case at.alone && at.passage >= likely:
		return when(len(code) >= 5, sure) | when(len(code) < 5, probable)
	case at.alone:
		return when(isSerial(code) && d.standsOutInShortText(i), probable)
	case at.sentence == certain && len(code) >= 6 && !hasLower(code):
		return probable
	case at.direct == bare && !at.password && it.shape == mixed:
		return when(d.addressesReader(i) && measure(code).kindChanges > 1, probable)
	}
	return no
}

func when(condition bool, b belief) belief {
	if condition {
		return b
	}
	return no
}

func (d *document) judgeDigits(i int, at setting) belief {
	code := compact(d.text[d.items[i].start:d.items[i].end])
	year := len(code) == 4 && (strings.HasPrefix(code, "19") || strings.HasPrefix(code, "20"))
	named := max(at.direct, at.leading)
	if at.passage < bare && len(code) != 6 && !at.alone && d.here.word > 2*sentenceSpan {
		return no
	}
	passage, sentence := d.near(i, sentenceSpan)
	switch {
	case len(code) == 4 && passage.has(card) && !passage.has(warning|once):
		return no
	case named >= likely && (!year || at.direct >= likely || isCopula(d.wordAfter(i))):
		return sure
	case at.alone && at.passage >= likely:
		return when(!year, sure) | when(year, probable)
	case named == bare && !year && d.addressesReader(i):
		return sure
	case year:
		return no
	case at.sentence == certain, at.sentence == likely && len(code) == 6:
		return when(len(code) >= 6, sure) | when(len(code) < 6, probable)
	case sentence.has(auth|confirm) && d.followsVerb(i):
		return sure // "Enter 123456 to sign in"
	case at.passage == certain && len(code) >= 6:
		return probable
	case at.alone && (passage | d.topic.says).has(auth|warning) && passage.has(enter|warning|expiry):
		return probable
	case len(code) == 6 && sentence.has(verify|once|secure) && d.here.word <= 2*sentenceSpan && !passage.has(label):
		return probable
	}
	return when(at.alone && len(code) == 6 && d.standsOutInShortText(i), probable)
}

// judgeWord takes what could be a word only from the very place where a code was announced.
func (d *document) judgeWord(i int, at setting) belief {
	it := d.items[i]
	word := d.text[it.start:it.end]
	m := measure(word)
	capitalised := m.upper > 0 && m.lower > 0 && isUpper(word[0]) && isLower(word[1]) && m.caseChanges == 0 && m.digits == 0
	shouted := m.lower == 0
	switch {
	case capitalised, at.keyed, shouted && !at.alone && !hasLower(d.text[max(0, it.start-12):min(len(d.text), it.end+12)]):
		return no
	case at.direct >= likely && (shouted || m.digits > 0), at.leading == certain && shouted && isCopula(d.wordAfter(i)):
		return probable
	case at.direct == certain && (d.followsColon(it) || strings.Count(word, "-") > 1):
		return possible
	case at.alone && at.passage >= likely && d.here.word > 1:
		return when(len(word) >= 5 && (shouted || m.digits > 0 || strings.Count(word, "-") > 1) && d.announced(i) || d.followsColon(it) && at.passage == certain, possible)
	}
	return no
}

// announced reports whether a noun comes before items[i], which a heading or a logo would not have.
func (d *document) announced(i int) bool {
	for other := range d.around(i, -1, passageSpan) {
		if other.grade >= likely || other.says.has(enter) {
			return true
		}
	}
	return false
}

// isSerial reports whether code is two even groups in capitals, like KXQP-7WTM.
func isSerial(code string) bool {
	first, second, _ := strings.Cut(code, "-")
	return len(first) == len(second) && len(first) >= 3 && !hasLower(code) && !pronounceable(first+second)
}

// standsOutInShortText is the rule for languages that the vocabulary lacks: a
// paragraph of its own, in the middle of a short text that names nothing ordinary.
func (d *document) standsOutInShortText(i int) bool {
	it := d.items[i]
	passage, _ := d.near(i, passageSpan)
	return at(d.text, it.start-1) == paragraph && at(d.text, it.end) == paragraph &&
		it.word >= 4 && d.here.word < 150 && !(passage | d.topic.says).has(offer|booking|card)
}

// addressesReader reports whether items[i] is in the sort of text that hands someone a code.
func (d *document) addressesReader(i int) bool {
	passage, sentence := d.near(i, sentenceSpan)
	if (passage | d.topic.says).has(offer|booking) && !passage.has(warning) {
		return false
	}
	return sentence.has(your) || d.here.word <= 2*sentenceSpan && (!sentence.has(label) || passage.has(warning|expiry))
}

// labelled reports whether the word beside items[i] names it as something ordinary.
func (d *document) labelled(i int) bool {
	it := d.items[i]
	if i+1 < len(d.items) && it.shape == digits {
		next := d.items[i+1]
		if next.says.has(unit) && next.line == it.line && next.start <= it.end+1 {
			return true
		}
	}
	for other := range d.around(i, -1, phraseSpan) {
		between := d.text[other.end:it.start]
		switch {
		case other.shape != nothing && other.shape != ref || other.grade > benign:
			return false
		case other.grade == benign:
			return true
		case other.says.has(label|card) || other.says.has(unit) && other.end-other.start <= 3 && !other.says.has(expiry):
			// In "the code for your order is X", the order is not what X is.
			return isNumberSign(between) || (d.settingOf(i).direct < likely && other.sentence == it.sentence)
		}
	}
	return at(d.text, it.start-1) == '#' && d.settingOf(i).direct < likely
}

// isNumberSign reports whether text is all that usually lies between a label and its number.
func isNumberSign(text string) bool {
	switch strings.ToLower(strings.Trim(text, " .#-")) {
	case "", "no", "nr", "number", "no:", "no.:", "number:", "id:", "号":
		return true
	}
	return false
}

// inExpression reports whether it stands where a program has its values.
func inExpression(s string, it item) bool {
	before := strings.TrimRight(s[max(0, it.start-3):it.start], ` "'`)
	after := strings.TrimLeft(s[it.end:min(len(s), it.end+4)], `"'`)
	return strings.HasSuffix(before, "=") && !strings.HasSuffix(s[:it.start], "value=\"") || strings.HasPrefix(after, " =") || strings.HasPrefix(after, " :=") ||
		strings.HasPrefix(s[it.start:], "0x")
}

func (d *document) followsVerb(i int) bool {
	return i > 0 && d.items[i-1].says.has(enter) && d.items[i].word-d.items[i-1].word <= 2
}

func (d *document) followsColon(it item) bool {
	return strings.HasSuffix(strings.TrimRight(d.text[max(0, it.start-8):it.start], decoration+"\n\f"), ":")
}

func (d *document) wordAfter(i int) string {
	start := skip(d.text, d.items[i].end, func(b byte) bool { return oneOf(b, decoration) })
	if r, size := utf8.DecodeRuneInString(d.text[start:]); isDense(r) {
		return d.text[start : start+size]
	}
	return d.text[start:wordEnd(d.text, start)]
}
