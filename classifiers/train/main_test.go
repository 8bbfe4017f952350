package main

import (
	"bytes"
	"testing"

	"github.com/gatehouse/gatehouse/classifiers"
	"github.com/gatehouse/gatehouse/classifiers/internal/labelled"
)

func TestTrainingLearnsAndRepeats(t *testing.T) {
	var mails []labelled.Mail
	for range 50 {
		mails = append(mails,
			labelled.Mail{Message: classifiers.Message{Text: "blorf quazzle 482913 snib"}, Secrets: []string{"482913"}},
			labelled.Mail{Message: classifiers.Message{Text: "wumple dorrit 482913 thack"}})
	}
	model := train(mails)
	if !bytes.Equal(model, train(mails)) {
		t.Error("the same data gave another model")
	}
	for _, m := range mails[:2] {
		sum := 0
		for _, bucket := range samplesOf(m)[0].features {
			sum += int(int8(model[bucket]))
		}
		if sum == 0 || (sum > 0) != (len(m.Secrets) > 0) {
			t.Errorf("%q weighs %d", m.Text, sum)
		}
	}
}
