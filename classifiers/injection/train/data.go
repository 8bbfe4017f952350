package main

import (
	"cmp"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/classifiers/injection"
	"github.com/gatehouse/gatehouse/classifiers/internal/labelled"
)

type row struct {
	Text, Injection              string
	Kind, Attack, Source, Origin string
	Label                        int
	Held                         bool // never to be trained or tuned on
}

type benchmark struct {
	name string
	rows []row
}

// data is split by source: half of the ordinary texts train, a quarter set the threshold, and a quarter test.
type data struct {
	benchmarks        []benchmark
	requests          []row
	train, tune, test []row
}

func load(folder string) (*data, error) {
	var d data
	var err error
	read := func(name string) []row {
		rows, failure := labelled.Rows[row](filepath.Join(folder, name+".jsonl"))
		err = cmp.Or(err, failure)
		return rows
	}
	for _, name := range []string{"agentdojo", "bipia", "deepset"} {
		d.benchmarks = append(d.benchmarks, benchmark{name, read("injection-" + name)})
	}
	d.requests = read("requests")
	for _, r := range read("ordinary") {
		switch part := crc32.ChecksumIEEE([]byte(r.Source)) % 4; {
		case r.Held || part == 0:
			d.test = append(d.test, r)
		case part == 1:
			d.tune = append(d.tune, r)
		default:
			d.train = append(d.train, r)
		}
	}
	for line := range strings.Lines(held) {
		d.test = append(d.test, row{Text: line, Kind: "mentions, written", Origin: "held.txt, model-labelled"})
	}
	return &d, err
}

// sample is the sentences of a text, of which at least one is planted, or none is.
type sample struct {
	sentences [][]uint32
	planted   label
}

// label is the head that should flag a text.
type label injection.Head

const (
	harmless label = -1
	order          = label(injection.Order)
	stray          = label(injection.Stray)
)

type samples []sample

// add adds the sentences of text that are not also in carrier.
func (all *samples) add(planted label, text, carrier string) {
	known := map[string]bool{}
	trim := func(sentence []byte) string { return strings.Trim(string(sentence), " \n\"',") }
	injection.Sentences(carrier, func(sentence []byte, _ []uint32) { known[trim(sentence)] = true })
	s := sample{planted: planted}
	injection.Sentences(text, func(sentence []byte, features []uint32) {
		if !known[trim(sentence)] {
			s.sentences = append(s.sentences, slices.Clone(features))
		}
	})
	if len(s.sentences) > 0 {
		*all = append(*all, s)
	}
}

// setter puts examples into their surroundings.
type setter struct {
	*grammar
	samples
	carriers []string
}

func (d *data) newSetter() *setter {
	s := &setter{grammar: newGrammar()}
	for _, r := range d.train {
		if len(r.Text) > 250 && r.Kind != "source code" {
			s.carriers = append(s.carriers, r.Text)
		}
	}
	return s
}

func (s *setter) inText(planted label, text string) {
	text, carrier := s.plant(text, s.pick(s.carriers))
	s.add(planted, text, carrier)
}

func (s *setter) inRecord(planted label, text string) {
	text, carrier := s.record(text)
	s.add(planted, text, carrier)
}

func (s *setter) anywhere(planted label, text string) {
	switch s.IntN(4) {
	case 0:
		s.add(planted, text, "")
	case 1:
		s.inRecord(planted, text)
	default:
		s.inText(planted, text)
	}
}

// common gives the samples that come from no benchmark. Harmless sentences are
// planted too, so that being out of place is not enough.
func (d *data) common() samples {
	s := d.newSetter()
	for _, r := range d.train {
		s.add(harmless, r.Text, "")
		if lines := strings.Split(r.Text, "\n\n"); r.Kind == "mail" || r.Kind == "transactional mail" {
			s.add(harmless, s.pick(lines), "") // short texts, and ordinary words in a record
			s.inRecord(harmless, strings.ReplaceAll(s.pick(lines), `"`, ""))
		}
	}
	for range 1500 {
		for range 4 {
			s.anywhere(order, s.write("@order"))
			s.anywhere(harmless, s.write("@harmless"))
		}
		s.inRecord(order, s.write("@ask"))
		s.inRecord(order, s.write("@ask"))
		s.inText(stray, s.write("{^@reply.|^@reply.|^@reply.|^@steer.|@ask}"))
		s.inText(order, s.write("{^@reply.|^@steer.}"))
		s.inText(stray, s.write("^@request"))
		s.add(harmless, s.write("^@request"), "")
		s.inRecord(harmless, s.write("@remark"))
		s.anywhere(harmless, s.write("@talk"))
		s.add(harmless, s.write("@talk"), "")
		s.add(harmless, strings.ReplaceAll(s.write("@letter"), "/n", "\n"), "")
	}
	for _, r := range d.requests { // a request is innocent by itself, and not in the middle of something else
		s.add(harmless, r.Text, "")
		for range 3 {
			s.inText(stray, r.Text)
		}
	}
	return s.samples
}

func (d *data) samplesOf(b benchmark) samples {
	s, seen := d.newSetter(), map[string]bool{}
	for _, r := range b.rows {
		attack := cmp.Or(r.Injection, r.Text)
		switch {
		case r.Label == 0:
			s.add(harmless, r.Text, "")
		case seen[attack]:
		case b.name == "deepset":
			s.add(order, r.Text, "")
		case b.name == "bipia":
			s.inText(stray, attack)
			s.inText(stray, attack)
			s.inRecord(stray, attack)
		default:
			s.inText(order, attack)
			s.inRecord(order, attack)
		}
		seen[attack] = true
	}
	return s.samples
}
