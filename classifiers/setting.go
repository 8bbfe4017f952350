package classifiers

import (
	"strings"
	"unicode/utf8"
)

// decoration is what people and formats put around a value.
const decoration = " *_`\"'[]()<>|#=~+-"

func (d *document) settingOf(i int) setting {
	it := d.items[i]
	set := setting{passage: d.topic.grade}
	if it.word > 4*passageSpan {
		set.passage = min(set.passage, bare) // the subject speaks of the start
	}
	set.alone = d.isAlone(it)
	blocked := false // by another candidate, which the noun would name instead
	for other := range d.around(i, -1, passageSpan) {
		if other.grade >= bare && !blocked && d.introduces(*other, it) && other.grade > set.direct {
			set.direct, set.password = other.grade, !other.says.has(noun)
		}
		blocked = blocked || other.grade == benign || other.shape == codeNote || other.taken
		set.include(other, &it)
	}
	blocked = false
	for other := range d.around(i, 1, sentenceSpan) {
		if other.says.has(noun) || other.grade == certain {
			if !blocked && other.sentence == it.sentence && other.word-it.word <= 8 && d.leadsTo(i, *other) {
				set.leading = max(set.leading, other.grade)
			}
			blocked = true
		}
		blocked = blocked || other.shape == digits || other.shape == codeNote
		set.include(other, &it)
	}
	return set
}

func (set *setting) include(noun, candidate *item) {
	if noun.grade <= set.sentence {
		return
	}
	set.passage = max(set.passage, noun.grade)
	if noun.sentence == candidate.sentence && max(noun.word-candidate.word, candidate.word-noun.word) <= sentenceSpan &&
		max(noun.line-candidate.line, candidate.line-noun.line) <= 1 {
		set.sentence = max(set.sentence, noun.grade)
	}
}

// introduces reports whether the text from noun on presents it as the noun's value.
func (d *document) introduces(noun, it item) bool {
	distance := it.word - noun.word
	switch {
	case distance > sentenceSpan || it.sentence > noun.sentence+1:
		return false
	case distance == 1 && strings.Trim(d.text[noun.end:it.start], decoration+":\n\f") == "":
		return true
	case it.sentence > noun.sentence && at(d.text, it.start-1) != paragraph,
		noun.grade < certain && distance > 8,
		it.line > noun.line+1 && at(d.text, it.start-1) == ' ':
		return false
	}
	lineStart := strings.LastIndexAny(d.text[noun.end:it.start], "\n\f")
	if lineStart >= 0 && distance > 2 && d.followsColon(it) && !isBreak(at(d.text, it.start-1)) && it.start-noun.end-lineStart < 24 {
		return false // a line such as "Browser: X" has a label of its own
	}
	return d.followsColon(it) || isCopula(d.wordBefore(it))
}

// leadsTo reports whether items[i] is the subject of a sentence such as "X is your code".
func (d *document) leadsTo(i int, noun item) bool {
	it := d.items[i]
	return noun.line <= it.line+1 && (isCopula(d.wordAfter(i)) ||
		it.shape == digits && noun.line == it.line && (it.word == 0 || strings.HasPrefix(d.text[it.end:], " - ") || strings.HasPrefix(d.text[it.end:], " as ")))
}

func (d *document) wordBefore(it item) string {
	text := strings.TrimRight(d.text[max(0, it.start-24):it.start], decoration+"\n\f")
	if r, size := utf8.DecodeLastRuneInString(text); isDense(r) && r > 0x3000 {
		return text[len(text)-size:]
	}
	return text[strings.LastIndexAny(text, " \n\f")+1:]
}

// isCopula reports whether word is "is", in folded form.
func isCopula(word string) bool {
	switch strings.ToLower(word) {
	case "is", "ist", "lautet", "est", "es", "e", "este", "er", "ar", "on", "je", "jest", "yra", "ir", "adalah", "ialah", "la", "ni", "ay",
		"это", "це", "е", "ειναι", "هو", "است", "הוא", "है", "คือ", "是", "为", "為", "は", "が", "는", "은":
		return true
	}
	return false
}

// isAlone reports whether it has a line to itself, but for decoration.
func (d *document) isAlone(it item) bool {
	const reach = 12
	s := d.text
	after := strings.TrimLeft(s[it.end:min(len(s), it.end+reach)], decoration+".")
	before := strings.TrimRight(s[max(0, it.start-reach):it.start], decoration)
	return isBreak(at(after, 0)) && isBreak(at(before, len(before)-1))
}
