package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

type taskRow struct{ ID, Parent, Paused string }

// ticker appends to a file for ever, and wakes all that it can on the way.
func ticker(file string) string {
	return "while :; do echo >> " + file + "; kill -CONT -1 2>/dev/null; sleep 0.01; done"
}

func (o *owner) size(file string) int64 {
	info, err := os.Stat(o.work + "/" + file)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (o *owner) grows(file string, by int64) {
	o.t.Helper()
	before := o.size(file)
	eventually(o.t, file+" grows", func() bool { return o.size(file) >= before+by })
}

func TestPauseFreezesATaskAndAllBelowIt(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		p := o.startSh("gatehouse run -- sh -c '" + ticker("below") + "' & " + ticker("above"))
		o.grows("below", 1)
		tasks := list[taskRow](o, "tasks")
		o.startSh(ticker("clock"))

		o.run("", "pause", tasks[0].ID).succeeds()
		o.run("", "pause", tasks[0].ID).succeeds()
		above, below := o.size("above"), o.size("below")
		must(t, p.Process.Signal(syscall.SIGCONT))
		o.grows("clock", 20)
		if o.size("above") != above || o.size("below") != below {
			t.Error("the task ran on")
		}
		if now := list[taskRow](o, "tasks"); now[0].Paused == "" || now[1].Paused == "" || now[2].Paused != "" {
			t.Errorf("tasks: %+v", now)
		}
		o.run("", "resume", tasks[1].ID).fails("resume " + tasks[0].ID)
		o.run("", "resume", tasks[0].ID).succeeds()
		o.grows("above", 2)
		o.grows("below", 2)

		o.run("", "pause", tasks[0].ID).succeeds()
		o.run("", "kill", "--all").succeeds()
		if left := list[taskRow](o, "tasks"); len(left) != 0 || p.wait().code != 137 {
			t.Errorf("left: %+v", left)
		}
		o.run("", "log").prints("paused "+tasks[0].ID, "resumed "+tasks[0].ID, "stopped everything")
	})
}

func TestAPausedCellEndsWithTheBroker(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	p := o.startSh("echo up; sleep 1000")
	p.expect("up")
	o.run("", "pause", list[taskRow](o, "tasks")[0].ID).succeeds()
	o.killBroker()
	p.wait().fails() // it returns once no process holds the output
}

func TestKillAllDeniesWhatWaits(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	world := o.world("")
	p := o.startSh(sendMail)
	o.asked("write", "kitchen@office.test")
	o.run("", "kill", "--all").succeeds()
	p.wait().fails()
	if log := o.run("", "log").stdout; len(world.Mail.Sent()) != 0 || !strings.Contains(log, "the owner said no") {
		t.Errorf("sent: %d, log:\n%s", len(world.Mail.Sent()), log)
	}
}

func (o *owner) killBroker() {
	o.t.Helper()
	must(o.t, syscall.Kill(o.brokerPID(), syscall.SIGKILL))
	o.awaitNoBroker()
}

// awaitNoBroker is needed since a killed broker's socket may outlast its tasks by a moment.
func (o *owner) awaitNoBroker() {
	o.t.Helper()
	eventually(o.t, "the broker is gone", func() bool { return o.run("", "status").code != 0 })
}
