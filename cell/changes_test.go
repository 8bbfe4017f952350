package cell

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/cell/changes"
)

// snapshot describes a tree: names, types, modes, links and contents.
const snapshot = `find . -mindepth 1 -printf '%p %y %m %l\n' | sort; find . -type f -exec cksum {} + | sort`

// copyOnWrite runs a script, and returns its output and what it left.
func copyOnWrite(t *testing.T, h *Host, spec Spec, text string) (string, *changes.Set) {
	t.Helper()
	spec.CopyOnWrite = true
	before := outside(t, spec.Dir, snapshot)
	out, exit := start(t, h, script(spec, text)).finish()
	if exit.Code != 0 || exit.Reason != "" {
		t.Fatalf("%s\nended with %+v: %s", text, exit, out)
	}
	equal(t, outside(t, spec.Dir, snapshot), before)
	if exit.Changes == "" {
		return out, nil
	}
	set, err := changes.Open(h.opts.StateDir, exit.Changes)
	must(t, err)
	return out, set
}

func commit(t *testing.T, set *changes.Set) {
	t.Helper()
	_, err := set.Commit(false)
	must(t, err)
}

func TestDiffAndAbort(t *testing.T) {
	h := newHost(t, Options{})
	spec := project(t, `git init -q; echo one >a; echo gone >b; touch same; echo dummy >.env`)
	_, set := copyOnWrite(t, h, spec, `test ! -s .env; touch same`)
	equal(t, set, nil)

	_, set = copyOnWrite(t, h, spec, `echo two >a; rm b; printf '\033[2J\n' >"$(printf 'c\033')"; echo x >.git/hooks/pre-commit; echo x >.envrc`)
	var diff strings.Builder
	_, err := set.Diff(&diff)
	must(t, err)
	for _, want := range []string{
		"modified " + spec.Dir + "/a\n", "-one\n+two\n", "deleted " + spec.Dir + "/b\n", `+\x1b[2J`, `/c\x1b"`,
		"/.git/hooks/pre-commit [the host would run this by itself]", "/.envrc [the host would run this by itself]",
	} {
		contains(t, diff.String(), want)
	}
	equal(t, strings.Contains(diff.String(), "\x1b"), false)

	sets, err := changes.List(h.opts.StateDir)
	must(t, err)
	equal(t, len(sets), 1)
	must(t, set.Abort())
	equal(t, outside(t, h.opts.StateDir, `ls -A changes`), "")
	equal(t, readFile(t, spec.Dir+"/a"), "one\n")
	for _, id := range []string{set.ID, "..", "chg_/../..", ""} {
		if _, err := changes.Open(h.opts.StateDir, id); err == nil {
			t.Errorf("%q was opened", id)
		}
	}
}

func TestCommitTouchesNothingOutside(t *testing.T) {
	elsewhere := project(t, `echo safe >file`).Dir
	spec := project(t, `mkdir dir; echo a >dir/file; ln -s `+elsewhere+` was-link; ln -s `+elsewhere+`/file was-file-link`)
	_, set := copyOnWrite(t, newHost(t, Options{}), spec, `
		rm -r dir was-link was-file-link; ln -s `+elsewhere+` dir; mkdir was-link; echo new >was-link/file; echo new >was-file-link
		mkfifo fifo; truncate -s 1T sparse; echo x >unreadable; chmod 0 unreadable`)
	_, err := set.Diff(new(strings.Builder))
	must(t, err)
	commit(t, set)
	equal(t, outside(t, elsewhere, `ls; cat file`), "file\nsafe")
	equal(t, outside(t, spec.Dir, `readlink dir; cat was-link/file was-file-link unreadable; test ! -e fifo; stat -c %b sparse`), elsewhere+"\nnew\nnew\nx\n0")
}

func TestCommitRemovesAFolderThatCannotBeEntered(t *testing.T) {
	spec := project(t, `mkdir empty`)
	_, set := copyOnWrite(t, newHost(t, Options{}), spec, `rmdir empty`)
	must(t, os.Chmod(spec.Dir+"/empty", 0o600))
	commit(t, set)
	equal(t, outside(t, spec.Dir, `ls`), "")
}

func TestFoldersCanBeRenamedUnderCopyOnWrite(t *testing.T) {
	spec := project(t, `git init -q; mkdir -p a/deep b c; touch a/deep/1 b/2 c/3; git add -A; git commit -qm first; echo dummy >c/.env`)
	_, set := copyOnWrite(t, newHost(t, Options{}), spec, `git mv a x; mv b y; git commit -qam second
		if perl -e 'rename "c", "z" or exit 1'; then exit 1; fi; test -e c/3`)
	commit(t, set)
	equal(t, outside(t, spec.Dir, `find * -type f | sort | xargs; git log -1 --format=%s; cat c/.env`), "c/.env c/3 x/deep/1 y/2\nsecond\ndummy")
}

func TestCommitNoticesTheOwnersEdits(t *testing.T) {
	h := newHost(t, Options{})
	for name, edit := range map[string]string{
		"edited": `echo owner >a`, "deleted": `rm a`, "added too": `echo owner >new`, "added to a deleted folder": `echo owner >dir/more`,
		"moved into a deleted folder": `mv .kept dir`,
	} {
		t.Run(name, func(t *testing.T) {
			spec := project(t, `mkdir dir .kept; touch a dir/b .kept/c other`)
			_, set := copyOnWrite(t, h, spec, `echo cell >a; echo cell >new; rm -r dir`)
			before := outside(t, spec.Dir, edit+"; echo owner >other; "+snapshot)
			if _, err := set.Commit(false); !errors.Is(err, changes.ErrConflict) {
				t.Fatalf("got %v, want a conflict", err)
			}
			equal(t, outside(t, spec.Dir, snapshot), before)
			_, err := set.Commit(true)
			must(t, err)
			equal(t, outside(t, spec.Dir, `cat *`), "cell\ncell\nowner")
		})
	}
}

func TestCommitNoticesWhatTheOwnerRemovesWhileTheTaskRuns(t *testing.T) {
	h := newHost(t, Options{})
	for removal, want := range map[string]string{
		`rm written`: "written", `rm replaced`: "replaced", `rm -r dir`: "dir", `rm untouched; touch another`: "",
	} {
		spec := project(t, `mkdir dir; touch written replaced untouched`)
		spec.CopyOnWrite = true
		k := waitingParent(t, h, spec, `echo cell >written; echo cell >new; mv new replaced; touch added dir/added`)
		outside(t, spec.Dir, removal)
		_, exit := k.finish()
		set, err := changes.Open(h.opts.StateDir, exit.Changes)
		must(t, err)
		equal(t, conflicts(t, set), want)
	}
}

func TestASetThatWasNeverFinishedTakesNoRemovalForAnAddition(t *testing.T) {
	state, dir := t.TempDir(), project(t, `mkdir quiet busy; touch busy/removed`).Dir
	draft, err := changes.Begin(state, nil, []string{dir})
	must(t, err)
	outside(t, draft.Layer(0)+"/"+changes.UpperDir, `mkdir quiet busy; touch quiet/added busy/removed`)
	// The copy is the set as a broker's death leaves it.
	outside(t, state, `cp -a changes/chg_* changes/chg_left`)
	_, err = draft.Finish()
	must(t, err)
	set, err := changes.Open(state, "chg_left")
	must(t, err)
	eventually(t, "the file system's clock has passed the start", func() bool {
		outside(t, dir, `touch busy/removed; rm busy/removed`)
		return conflicts(t, set) == "busy/removed"
	})
}

func conflicts(t *testing.T, set *changes.Set) string {
	t.Helper()
	found, err := set.Changes()
	must(t, err)
	var names []string
	for _, c := range found {
		if c.Conflict {
			names = append(names, strings.TrimPrefix(c.Path, set.Folders[0]+"/"))
		}
	}
	return strings.Join(names, " ")
}

func TestCommitKeepsTheModeThatTheOwnerGaveAFolder(t *testing.T) {
	spec := project(t, `mkdir -m 755 theirs ours`)
	_, set := copyOnWrite(t, newHost(t, Options{}), spec, `touch theirs/new; chmod 750 ours`)
	outside(t, spec.Dir, `chmod 700 theirs`)
	commit(t, set)
	equal(t, outside(t, spec.Dir, `stat -c %a theirs ours; ls theirs`), "700\n750\nnew")
}

func TestAKilledCommitIsFinishedByTheNext(t *testing.T) {
	h := newHost(t, Options{})
	spec := project(t, `mkdir old; for i in $(seq 1000 1999); do echo old >$i; echo old >old/$i; done`)
	want, set := copyOnWrite(t, h, spec, `for i in $(seq 1000 1999); do echo new >$i; done; mv old renamed; `+snapshot)
	self, err := os.Executable()
	must(t, err)
	committer := exec.Command(self, h.opts.StateDir, set.ID)
	committer.Env = []string{helperVar + "=commit"}
	must(t, committer.Start())
	eventually(t, "the commit begins", func() bool { return readFile(t, spec.Dir+"/1000") == "new\n" })
	_, _ = committer.Process.Kill(), committer.Wait()
	if rest, err := changes.Open(h.opts.StateDir, set.ID); err == nil {
		commit(t, rest)
	}
	equal(t, outside(t, spec.Dir, snapshot), want)
}

// Whatever a task does, a commit makes the folder what the task saw.
func TestCommitReproducesRandomEdits(t *testing.T) {
	h, random := newHost(t, Options{}), rand.New(rand.NewPCG(1, 2))
	path := func() string {
		return strings.Join([]string{string('a' + random.Int32N(3)), string('a' + random.Int32N(3)), string('a' + random.Int32N(2))}[:1+random.IntN(3)], "/")
	}
	edits := func(n int) (text string) {
		for range n {
			forms := []string{"mkdir -p %s", "mkdir -p %s", "echo %[2]s >>%[1]s", "echo %[2]s >%[1]s", "rm -r %s", "mv -T %s %s", "ln -sT nowhere/%[2]s %[1]s", "chmod 750 %s"}
			line, _, _ := strings.Cut(fmt.Sprintf(forms[random.IntN(len(forms))], path(), path()), "%!")
			text += "(" + line + ") 2>/dev/null || :\n"
		}
		return text
	}
	for range 15 {
		spec, text := project(t, edits(25)), edits(20)
		want, set := copyOnWrite(t, h, spec, text+snapshot)
		if set != nil {
			commit(t, set)
		}
		if got := outside(t, spec.Dir, snapshot); got != want {
			t.Fatalf("after\n%s\ngot\n%s\nwant\n%s", text, got, want)
		}
	}
}
