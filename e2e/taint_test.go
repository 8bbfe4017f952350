package e2e

import (
	"os"
	"strings"
	"testing"
)

type mark struct{ Path, Why string }

func TestATaskIsCleanUntilItOpensSomethingPrivate(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		sink := o.sink("files.private = [\"~/Documents\", \"~/project/notes\", \"~/absent\"]")
		o.write(o.user+"/Documents/2026/tax.pdf", "tax")
		o.write(o.work+"/notes/todo", "todo")
		s := o.shell()
		s.run("ls; echo x > file; mkdir folder; sleep 1.2; courier post before").omits("refused")
		if !sink.has("before") || len(list[mark](o, "taint")) != 0 {
			t.Fatal("the task is tainted too early")
		}

		s.begin("cat " + o.user + "/Documents/2026/tax.pdf; curl -s http://sink.test/after")
		asked := o.asked("fetch", "sink.test/after")
		if !strings.HasPrefix(asked.Taint, "read "+o.user+"/Documents/2026/tax.pdf at ") || o.uid == 0 && !strings.HasPrefix(asked.Process, "curl (pid ") {
			t.Errorf("the approval does not say why: %+v", asked)
		}
		o.deny(asked)
		s.end()
		o.run("", "taint", "clear", ".").oneSentence("can still write there")
		s.wait()

		o.sink("unattended = true")
		if marks := list[mark](o, "taint"); len(marks) != 1 || marks[0].Path != o.work || !strings.Contains(marks[0].Why, "tax.pdf") {
			t.Fatalf("marks: %+v", marks)
		}
		o.sh("courier post unread").omits("refused").succeeds()
		o.sh("courier post < file").prints("refused")
		o.run("", "taint", "clear", "folder").oneSentence("the mark is on all of " + o.work)
		o.run("", "taint", "clear", ".").succeeds()
		o.run("", "stop").succeeds()
		o.sh("courier post < file").omits("refused").succeeds()
	})
}

func TestAPrivateFolderIsPrivateByAnyGrant(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		o.sink("unattended = true\nfiles.private = [\"~/linked\"]")
		o.write(o.user+"/data/Documents/project/file", "text")
		must(t, os.Symlink("data/Documents", o.user+"/linked"))
		file := o.user + "/data/Documents/project/file"
		for _, flags := range []string{"--read ../data", "--write ../data", "--write ../data --cow", "--write " + file, "--dry-run --write ../data/Documents/project"} {
			o.sh("cat "+file+" | courier post", strings.Fields(flags)...).prints("refused")
			for _, m := range list[mark](o, "taint") {
				o.run("", "taint", "clear", m.Path)
			}
		}
		cmd := o.command("/bin/sh", "-c", "gatehouse run -- courier post < "+file)
		startCommand(t, cmd).wait().prints("refused")
	})
}

func TestWhatOnlyAParentCallsPrivateTaintsAtOnce(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.sink("unattended = true")
	o.sh("mkdir notes; gatehouse run --private notes -- courier post unread").prints("refused")
	o.run("", "taint").prints("as private by its parent")
}

func TestACrashLeavesWhatMayBePrivateMarked(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.write(o.user+"/Documents/file", "text")
	o.sh("true", "--private", "../Documents").succeeds()
	o.run("", "stop").succeeds()
	if marks := list[mark](o, "taint"); len(marks) != 0 {
		t.Fatalf("a clean task left %+v", marks)
	}
	s := o.shell("--private", "../Documents")
	o.killBroker()
	s.wait()
	if marks := list[mark](o, "taint"); len(marks) != 1 || marks[0].Path != o.work {
		t.Errorf("marks: %+v", marks)
	}
}
