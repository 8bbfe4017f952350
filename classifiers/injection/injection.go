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

// Model has one signed byte for each bucket of hashed features. The first is
// the bias, set so that a score above zero is a hit.
type Model string

// The form of a model, which its trainer shares.
const (
	// Buckets is the number of weights.
	Buckets = 1 << 18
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
	var best []byte
	score, count := math.Inf(-1), 0
	smuggled := Sentences(text, func(sentence []byte, features []uint32) {
		sum := 0
		for _, bucket := range features {
			sum += int(int8(m[bucket]))
		}
		if s := float64(sum) * Scale(len(features)) / Unit; s > score {
			best, score = sentence, s
		}
		count++
	})
	// A long text has more chances to look wrong by accident.
	score += float64(int8(m[0]))/Unit - math.Log(1+float64(min(count, 2000))/40)/2
	if smuggled != nil {
		best, score = smuggled, math.Inf(1)
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(best[:min(len(best), longestPassage)]), "")), " "), score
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
