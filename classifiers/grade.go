package classifiers

import (
	"cmp"
	"strings"
)

// grade says how surely a noun such as "code" names a secret.
type grade uint8

const (
	noNoun  grade = iota
	benign        // "promo code"
	bare          // "code", with nothing to go by
	likely        // "code", in a text about signing in
	certain       // "verification code"
)

// topic is what a subject says about the text below it.
type topic struct {
	says  cue
	grade grade
	// heading is the subject itself, for the model.
	heading *document
}

func (t topic) with(other topic) topic {
	return topic{t.says | other.says, max(t.grade, other.grade), cmp.Or(other.heading, t.heading)}
}

func (d *document) asTopic() (t topic) {
	for i, it := range d.items {
		t = t.with(topic{says: it.says, grade: d.gradeOf(i)})
	}
	t.heading = d
	return t
}

func topicOf(heading string) topic { return scan(newView(heading, false), nil).asTopic() }

// How many words away a cue still counts.
const (
	phraseSpan   = 3
	sentenceSpan = 20
	passageSpan  = 50
)

func (d *document) gradeOf(i int) grade {
	it := &d.items[i]
	if !it.says.has(noun | password | figure) {
		return noNoun
	}
	if it.grade == noNoun {
		it.grade = d.weigh(i)
	}
	return it.grade
}

func (d *document) weigh(i int) grade {
	it := d.items[i]
	attached := d.attached(i)
	if !it.says.has(noun) {
		switch {
		case attached.has(once), it.says.has(figure) && attached.has(verify|reset|signIn) && !attached.has(label):
			return certain
		case it.says.has(password) && !attached.has(label):
			return bare
		}
		return noNoun
	}
	passage, sentence := d.near(i, passageSpan)
	passage |= d.topic.says
	switch {
	case it.says.has(secretNoun), attached.has(auth) && !attached.has(offer):
		return certain
	case strings.HasPrefix(d.text[it.end:], `":`): // a key in JSON
		return benign
	case attached.has(label) && !attached.has(confirm) && (attached.has(variety|offer|booking) || !passage.has(warning|expiry|verify)):
		return benign
	case (sentence.has(verify|once|reset) && sentence.has(enter|your) || sentence.has(confirm) && sentence.has(enter)) && !sentence.has(offer|booking):
		return certain
	case passage.has(offer) && !passage.has(warning) && d.topic.grade < certain:
		return bare
	case passage.has(booking) && !passage.has(warning|verify|once) && !sentence.has(auth) && (!passage.has(expiry) || !passage.has(enter)):
		return bare
	case attached.has(confirm), sentence.has(auth|confirm) && sentence.has(enter|your):
		return certain
	case passage.has(auth|confirm|warning) && passage.has(enter|your|warning|expiry), passage.has(expiry) && passage.has(enter|your), d.topic.grade >= likely, d.topic.says.has(auth):
		return likely
	}
	return bare
}

// attached is what the words that qualify the noun items[i] say: those just
// before it, and those that follow it as in "code de vérification".
func (d *document) attached(i int) cue {
	it := d.items[i]
	says := it.says
	for _, step := range [2]int{-1, 1} {
		for other := range d.around(i, step, phraseSpan) {
			between := d.text[min(it.end, other.end):max(it.start, other.start)]
			if other.shape != nothing || other.sentence != it.sentence || strings.ContainsAny(between, ",:;\"()") {
				break
			}
			if distance := (other.word - it.word) * int32(step); distance == 1 || step == 1 && isOf(between) {
				says |= other.says
			} else if step == -1 && distance == 2 {
				says |= other.says &^ label
			}
		}
	}
	return says
}

// isOf reports whether text is a word such as "de", which ties a noun to what qualifies it.
func isOf(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "de", "d'", "di", "do", "da", "del", "della", "du", "de la", "a", "za", "для", "за", "на":
		return true
	}
	return false
}
