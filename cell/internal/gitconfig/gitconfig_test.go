package gitconfig

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// keysByGit returns the keys that git reads in a text, or false if git rejects it.
func keysByGit(text string) ([]string, bool) {
	cmd := exec.Command("git", "config", "--file", "-", "--list", "--name-only", "--null")
	cmd.Stdin = strings.NewReader(text)
	out, err := cmd.Output()
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err == nil
}

func keys(settings []Setting) (keys []string) {
	for _, s := range settings {
		keys = append(keys, strings.Replace(s.Section+"."+s.Subsection+"."+s.Name, "..", ".", 1))
	}
	return keys
}

// A setting that git saw and Parse did not would get past the guard.
func TestGitSeesNoOtherKeysInAPlainFile(t *testing.T) {
	pieces := []string{
		"[core]\n", "[core]\n", "[Remote \"a b\"]\n", "[user]", "[a.b]\n", "name = x\n", "Pager=less\n", "flag\n", "url = \"a;b\"\n",
		"name = x", "# note", ";", "\\\n", "\r", "\r\n", "\n", "\"", "\t", "\v", "\xef\xbb\xbf",
	}
	random, compared := rand.New(rand.NewPCG(5, 6)), 0
	for compared < 200 {
		text := pieces[0]
		for range 1 + random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		settings, plain := Parse(text)
		if !plain {
			continue
		}
		compared++
		if want, valid := keysByGit(text); valid && !slices.Equal(keys(settings), want) {
			t.Fatalf("%q: got %q, and git reads %q", text, keys(settings), want)
		}
		if again, plain := Parse(Format(settings)); !plain || !slices.Equal(again, settings) {
			t.Fatalf("%q does not survive Format", text)
		}
	}
	if got, _ := keysByGit("[a]\nb=c\n"); !slices.Equal(got, []string{"a.b"}) {
		t.Fatalf("git does not work here: it read %q", got)
	}
}

func TestWhatIsNotPlain(t *testing.T) {
	for _, text := range []string{
		"[core] fsmonitor = x\n", "[user]\nname = a\\\n[core]\n", "[core.sub]\n", "name = x\n", "[user]\nname = \"a\n", "[user]\nname = a\x00b\n",
	} {
		if _, plain := Parse(text); plain {
			t.Errorf("%q was taken for plain", text)
		}
	}
}
