// Train fits the model of the filter for codes and links, by logistic regression:
//
//	go run ./classifiers/train [-without LANGUAGES] FOLDER > model.new && mv model.new classifiers/model.bin
//
// The same data gives the same bytes. Package labelled describes FOLDER. Train
// again after a change to the vocabulary, since its cues are features.
package main

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/classifiers"
	"github.com/gatehouse/gatehouse/classifiers/internal/labelled"
)

const (
	epochs    = 10
	rate      = 0.4
	dropout   = 0.6  // so that no one word of a template decides
	asForeign = 0.25 // of samples are shown without their letters, as if in an unknown language
	perMail   = 4    // so that long newsletters do not outweigh the rest
)

type sample struct {
	features []uint32
	label    float64
}

func main() {
	without := flag.String("without", "", "languages to leave out, with commas between")
	flag.Parse()
	if err := run(flag.Arg(0), strings.FieldsFunc(*without, func(r rune) bool { return r == ',' })); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(folder string, without []string) error {
	mails, err := labelled.Load(folder)
	if err != nil {
		return err
	}
	mails = slices.DeleteFunc(mails, func(m labelled.Mail) bool { return slices.Contains(without, m.Lang) })
	_, err = os.Stdout.Write(train(mails))
	return err
}

func train(mails []labelled.Mail) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var samples []sample
	for _, m := range mails {
		some := samplesOf(m)
		random.Shuffle(len(some), func(a, b int) { some[a], some[b] = some[b], some[a] })
		samples = append(samples, some[:min(len(some), perMail)]...)
	}
	model := make([]byte, classifiers.ModelBuckets)
	for bucket, weight := range fit(samples, random) {
		model[bucket] = byte(int8(max(-127, min(127, math.Round(weight*classifiers.ModelUnit)))))
	}
	return model
}

// samplesOf leaves out the other values in a mail with a secret, whose words are much the same as the secret's.
func samplesOf(m labelled.Mail) (samples []sample) {
	classifiers.ModelSamples(m.Message, func(value string, features []uint32) {
		if len(m.Secrets) == 0 {
			samples = append(samples, sample{features, 0})
		} else if slices.ContainsFunc(m.Secrets, func(secret string) bool { return strings.Contains(value, secret) }) {
			samples = append(samples, sample{features, 1})
		}
	})
	return samples
}

// fit is AdaGrad, under which the words of a rare language learn as fast as English ones.
func fit(samples []sample, random *rand.Rand) []float64 {
	weights, squares := make([]float64, classifiers.ModelBuckets), make([]float64, classifiers.ModelBuckets)
	step := func(bucket uint32, gradient float64) {
		squares[bucket] += gradient * gradient
		weights[bucket] -= rate * gradient / math.Sqrt(squares[bucket]+0.1)
	}
	var kept []uint32
	mean := make([]float64, len(weights))
	for epoch := range epochs {
		for _, n := range random.Perm(len(samples)) {
			s, sum := samples[n], 0.0
			kept = kept[:0]
			foreign := random.Float64() < asForeign
			for _, bucket := range s.features {
				if random.Float64() >= dropout && (!foreign || bucket < classifiers.ModelCueBuckets) {
					kept, sum = append(kept, bucket), sum+weights[bucket]
				}
			}
			scale := classifiers.ModelScale(len(s.features)) / (1 - dropout)
			miss := 1/(1+math.Exp(-weights[0]-sum*scale)) - s.label
			step(0, miss)
			for _, bucket := range kept {
				step(bucket, miss*scale)
			}
		}
		if epoch >= epochs/2 { // the mean of the later epochs is steadier than the last
			for bucket, weight := range weights {
				mean[bucket] += weight / (epochs / 2)
			}
		}
	}
	return mean
}
