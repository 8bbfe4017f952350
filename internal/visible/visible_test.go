package visible

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"pay \x1b[2K\rnothing": "pay <U+001B>[2K nothing",
		"a\u202egpj.exe":       "a<U+202E>gpj.exe",
		"tag\U000e0041":        "tag<U+E0041>",
		"two\nlines\tx":        "two lines x",
		"Grüße 👩\u200d💻":       "Grüße 👩\u200d💻",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(3, 4)), []rune("a\"\\\n\x1b\x7f\u009b\u202e\u200d\U000e0041é")
	for range 500 {
		runes := make([]rune, random.IntN(12))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		encoded, _ := json.Marshal(string(runes))
		shown := JSON(encoded)
		var back string
		if err := json.Unmarshal([]byte(shown), &back); err != nil || back != string(runes) || strings.ContainsAny(shown, "\x1b\x7f\u009b\u202e\U000e0041") {
			t.Fatalf("%q became %q (%v)", string(runes), shown, err)
		}
	}
}
