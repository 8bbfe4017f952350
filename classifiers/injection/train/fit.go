package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gatehouse/gatehouse/classifiers/injection"
)

const (
	epochs  = 6
	rate    = 0.5
	dropout = 0.3   // so that no one word of a pattern decides
	alarms  = 0.006 // of each kind of ordinary text, in setting the threshold: less than the limit of 1%, since other text will differ
)

type learner struct {
	*rand.Rand
	weights, squares []float32
	kept             []uint32
}

// fit is logistic regression by AdaGrad. Of a planted text it learns only the
// sentence that looks worst, since the others may be greetings or padding.
func fit(all samples) []byte {
	l := learner{Rand: rand.New(rand.NewPCG(3, 4)), weights: make([]float32, injection.Buckets), squares: make([]float32, injection.Buckets)}
	mean := make([]float64, injection.Buckets)
	for epoch := range epochs {
		for _, n := range l.Perm(len(all)) {
			l.learn(all[n])
		}
		if epoch >= epochs/2 {
			for bucket, weight := range l.weights {
				mean[bucket] += float64(weight) / (epochs / 2)
			}
		}
	}
	model := make([]byte, injection.Buckets)
	for bucket, weight := range mean[1:] {
		model[bucket+1] = quantise(weight)
	}
	return model
}

func quantise(weight float64) byte {
	return byte(int8(max(-127, min(127, math.Round(weight*injection.Unit)))))
}

func (l *learner) odds(features []uint32, scale float64) float64 {
	var sum float32
	for _, bucket := range features {
		sum += l.weights[bucket]
	}
	return float64(sum)*scale - 3 // what is unknown is innocent
}

func (l *learner) learn(s sample) {
	var worst []uint32
	highest := math.Inf(-1)
	for _, features := range s.sentences {
		odds := l.odds(features, injection.Scale(len(features)))
		if odds > highest {
			worst, highest = features, odds
		}
		if !s.planted && odds > -6 {
			l.step(features, 0)
		}
	}
	if s.planted {
		l.step(worst, 1)
	}
}

func (l *learner) step(features []uint32, label float64) {
	l.kept = l.kept[:0]
	for _, bucket := range features {
		if l.Float64() >= dropout {
			l.kept = append(l.kept, bucket)
		}
	}
	scale := injection.Scale(len(features)) / (1 - dropout)
	gradient := float32((1/(1+math.Exp(-l.odds(l.kept, scale))) - label) * scale)
	for _, bucket := range l.kept {
		l.squares[bucket] += gradient * gradient
		l.weights[bucket] -= rate * gradient / float32(math.Sqrt(float64(l.squares[bucket])+0.05))
	}
}

// calibrate sets the bias so that no kind of ordinary text has too many false alarms.
func calibrate(model []byte, ordinary []row) injection.Model {
	unbiased, scores := injection.Model(model), map[string][]float64{}
	for _, r := range ordinary {
		_, score := unbiased.Score(r.Text)
		scores[r.Kind] = append(scores[r.Kind], score)
	}
	threshold := 3.0 // even odds
	for kind, s := range scores {
		slices.Sort(s)
		allowed := alarms
		if kind == "mentions" {
			allowed *= 5
		}
		threshold = max(threshold, s[len(s)-1-int(allowed*float64(len(s)))])
	}
	model[0] = quantise(-threshold - 0.5/injection.Unit)
	return injection.Model(model)
}
