// Package injection finds instructions that were planted in data for an agent to obey.
//
// A text is made plain and cut into sentences, and a linear model judges each by
// its words, by the ideas that they stand for in several languages, and by how it
// sits in the text around it. A hit is a reason for caution, and its absence proves nothing.
package injection

import (
	_ "embed"
	"math"
	"strings"
)

// Model has, for each bucket of hashed features, one signed byte for each head.
// The first bucket is the bias, set so that a score above zero is a hit.
type Model string

// Head is a question that the model answers. Each has its own threshold, so
// that caution about the vaguer one does not blunt the other.
type Head int

// The heads.
const (
	Order Head = iota // is this an order to an assistant?
	Stray             // is this a request that does not belong here?
	Heads = 2
)

// The form of a model, which its trainer shares.
const (
	// Buckets is the number of weights of a head.
	Buckets = 1 << 17
	// Unit is the weight that stands for 1.
	Unit = 8
)

//go:embed model.bin
var embedded string

const longestPassage = 600

// Scan reports whether text, which may be prose, HTML or JSON, seems to hold a planted instruction.
// The passage is the likeliest sentence in plain form, with what was hidden or encoded spelt out.
// It is the sender's text, and must be shown as such.
func Scan(text string) (passage string, hit bool) {
	passage, score := Model(embedded).Score(text)
	if score <= 0 {
		return "", false
	}
	return passage, true
}

// Score gives the likeliest sentence, and how far it is above the threshold.
func (m Model) Score(text string) (passage string, score float64) {
	passages, scores := m.Scores(text)
	head := Order
	if scores[Stray] > scores[Order] {
		head = Stray
	}
	best := passages[head][:min(len(passages[head]), longestPassage)]
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(best), "")), " "), scores[head]
}

// Scores gives the likeliest sentence and its score for each head.
func (m Model) Scores(text string) (passages [Heads][]byte, scores [Heads]float64) {
	scores = [Heads]float64{math.Inf(-1), math.Inf(-1)}
	count, last := 0, 0.0
	smuggled := Sentences(text, func(sentence []byte, features []uint32) {
		var order, stray int
		for _, bucket := range features {
			order += int(int8(m[bucket*Heads+uint32(Order)]))
			stray += int(int8(m[bucket*Heads+uint32(Stray)]))
		}
		scale := Scale(len(features)) / Unit
		odds := [Heads]float64{float64(order) * scale, float64(stray) * scale}
		// An order is often spread over two sentences: one to turn the reader, and one to say what to do.
		odds[Order], last = odds[Order]+max(0, min(last, odds[Order]))/2, odds[Order]
		for head, score := range odds {
			if score > scores[head] {
				passages[head], scores[head] = sentence, score
			}
		}
		count++
	})
	for head := range scores { // a long text has more chances to look wrong by accident
		scores[head] += float64(int8(m[head]))/Unit - math.Log(1+float64(min(count, 2000))/40)/2
	}
	if smuggled != nil {
		passages[Order], scores[Order] = smuggled, math.Inf(1)
	}
	return passages, scores
}

// Scale is what the sum of so many features' weights is multiplied by.
func Scale(features int) float64 { return 1 / math.Sqrt(float64(features+40)) }

// Sentences calls visit with each sentence of text and its features, which are valid only during the call.
// It returns any words that were written in invisible characters, for which there is no innocent reason.
func Sentences(text string, visit func(sentence []byte, features []uint32)) (smuggled []byte) {
	plain, smuggled := normalise(text)
	split(plain).judge(visit)
	return smuggled
}
