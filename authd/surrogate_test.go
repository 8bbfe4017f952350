package authd

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// example fills in each <alphabet count> of a template.
func example(random *rand.Rand, template string) string {
	alphabets := map[byte]string{
		'a': alnum, 'd': digits, 'h': hexits, 'u': alnum + "-_", 'b': alnum + "+/", 'B': upper + "234567",
	}
	return regexp.MustCompile(`<.\d+>`).ReplaceAllStringFunc(template, func(slot string) string {
		n, _ := strconv.Atoi(slot[2 : len(slot)-1])
		text := make([]byte, n)
		for i := range text {
			text[i] = alphabets[slot[1]][random.IntN(len(alphabets[slot[1]]))]
		}
		return string(text)
	})
}

func TestSurrogatesKeepTheShapeAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, test := range []struct{ template, want string }{
		{"ghp_<a36>", `ghp_[[:alnum:]]{36}`},
		{"github_pat_<a22>_<a59>", `github_pat_[[:alnum:]]{22}_[[:alnum:]]{59}`},
		{"sk-ant-api03-<u95>", `sk-ant-api03-\w{95}`},
		{"sk-proj-<u156>", `sk-proj-\w{156}`},
		{"sk-or-v1-<h64>", `sk-or-v1-[0-9a-f]{64}`},
		{"sk_live_<a24>", `sk_live_\w{24}`},
		{"xoxb-<d12>-<d13>-<a24>", `xoxb-\d{12}-\d{13}-\w{24}`},
		{"AKIA<B16>", `AKIA[A-Z2-7]{16}`},
		{"<d10>:<u35>", `[1-9]\d{9}:\w{35}`},
		{"SG.<u22>.<u43>", `SG\.\w{22}\.\w{43}`},
		{"<h40>", `[0-9a-f]{40}`},
		{"<h8>-<h4>-<h4>-<h4>-<h12>", `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`},
		{"acme_<a120>", `[[:alnum:]]{125}`},
		{"<b85>A==", `\w{86}==`},
	} {
		want := regexp.MustCompile("^" + test.want + "$")
		for range 100 {
			value, next := example(random, test.template), example(random, test.template)
			surrogate := surrogateFor(value, "")
			if !want.MatchString(surrogate) || surrogate == surrogateFor(value, "") {
				t.Fatalf("%s: %s is misshapen, or not random", value, surrogate)
			}
			// Equal shapes prove that nothing of the secret part reaches a surrogate.
			if strings.Join(shapeOf(value), " ") != strings.Join(shapeOf(next), " ") || surrogateFor(next, surrogate) != surrogate {
				t.Fatalf("%s and %s have different shapes", value, next)
			}
			if _, err := base64.StdEncoding.Strict().DecodeString(surrogate); err != nil && strings.HasSuffix(value, "=") {
				t.Fatalf("%s: %v", surrogate, err)
			}
		}
	}
}

func TestPasswordsHintAtNothing(t *testing.T) {
	want := regexp.MustCompile(`^gatehouse_[[:alnum:]]{40}$`)
	for _, password := range []string{
		"1", "1234", "hunter2", "ghp_short", "abcd efgh ijkl mnop", "Tr0ub4dor&3", "пароль", "\xff\x00",
		"plumcarpetwindowlanternriverstonegarden", "Plum-Carpet-Window-Lantern-River-Stone7",
	} {
		if got := surrogateFor(password, ""); !want.MatchString(got) {
			t.Errorf("%q has the surrogate %s", password, got)
		}
	}
}

func TestSurrogateIsReplaced(t *testing.T) {
	old := surrogateFor("ghp_"+strings.Repeat("x", 36), "")
	if got := surrogateFor("sk_live_"+strings.Repeat("x", 32), old); !strings.HasPrefix(got, "sk_live_") {
		t.Errorf("another kind of token got %s", got)
	}
	if surrogateFor(old, old) == old {
		t.Error("a surrogate equals its secret")
	}
}
