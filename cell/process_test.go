package cell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestExitCodes(t *testing.T) {
	h := newHost(t, Options{Spares: 1})
	for text, want := range map[string]int{
		`true`: 0, `exit 7`: 7, `kill -TERM $$`: 143, `kill -KILL $$`: 137,
		// finish reads to the end of the pipe, so these show that nothing survives.
		`setsid sleep 1000 & exit 3`: 3,
		// The init outlives a signal, and collects orphans.
		`kill -TERM 1 2>/dev/null || :; orphan=$(sleep 0.01 & echo $!); while test -e /proc/$orphan; do sleep 0.01; done`: 0,
	} {
		_, exit := start(t, h, script(Spec{}, text)).finish()
		equal(t, exit.Code, want)
	}
}

func TestArgumentsArriveByteForByte(t *testing.T) {
	odd := "a b\xff\n'\"$" + strings.Repeat("x", 100_000)
	out, _ := start(t, newHost(t, Options{}), Spec{Command: []string{"printf", "%s%s%s", odd, odd, odd}}).finish()
	equal(t, out == odd+odd+odd, true)
}

func TestCommandsThatCannotStart(t *testing.T) {
	h := newHost(t, Options{})
	for _, c := range []struct {
		command string
		want    error
		code    int
	}{
		{"no-such-program", ErrNotFound, 127}, {"./missing", ErrNotFound, 127},
		{"/etc/hosts", ErrNotExecutable, 126}, {"/tmp", ErrNotExecutable, 126},
	} {
		cell, err := h.Create(Spec{Command: []string{c.command}})
		must(t, err)
		if err := cell.Start(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.command, err, c.want)
		}
		equal(t, cell.Wait().Code, c.code)
	}
}

func TestSignalKillAndClose(t *testing.T) {
	h := newHost(t, Options{})
	const wait = `trap 'exit 9' TERM; echo ready; sleep 1000 & wait`
	for want, end := range map[int]func(task){
		9:   func(k task) { must(t, k.Signal(unix.SIGTERM)) },
		137: func(k task) { k.Kill() },
	} {
		k := start(t, h, script(Spec{}, wait))
		k.ready()
		end(k)
		_, exit := k.finish()
		equal(t, exit.Code, want)
	}
	k := start(t, h, script(Spec{}, wait))
	unstarted, err := h.Create(script(Spec{}, wait))
	must(t, err)
	must(t, h.Close())
	equal(t, k.Wait().Code, 137)
	equal(t, unstarted.Wait().Code, 137)
	refused(t, h, Spec{}, "shutting down")
}

func TestCgroupHoldsTheCell(t *testing.T) {
	needCgroups(t)
	h := newHost(t, Options{})
	k := start(t, h, script(Spec{}, `echo ready; cat`))
	k.ready()
	groups, _ := filepath.Glob(h.Cgroup() + "/cell-*")
	if len(groups) != 1 {
		t.Fatalf("got the cgroups %v below %q", groups, h.Cgroup())
	}
	var st unix.Stat_t
	must(t, unix.Stat(groups[0], &st))
	equal(t, k.CgroupID(), st.Ino)
	if procs := strings.Fields(readFile(t, groups[0]+"/cgroup.procs")); len(procs) < 2 {
		t.Errorf("the cgroup holds %v, want the init and the command", procs)
	}
	must(t, h.Close())
	equal(t, exists(groups[0]), false)
}

func TestLimits(t *testing.T) {
	h := newHost(t, Options{})
	small := Spec{Limits: Limits{Memory: 64 << 20}}
	disk := func(spec Spec) Spec { spec.Limits.Disk = 1 << 20; return spec }
	for name, c := range map[string]struct {
		spec        Spec
		out, reason string
		code        int
	}{
		"a Go program in 64 MB": {helper(small, "allocate", "8"), "8", "", 0},
		"memory":                {helper(small, "allocate", "200"), "", "memory limit of 64 MiB", 137},
		"within the processes":  {script(Spec{Limits: Limits{Pids: 3}}, `sleep 9 & sleep 9 & echo ok`), "ok", "", 0},
		"processes":             {script(Spec{Limits: Limits{Pids: 3}}, `sleep 9 & sleep 9 & sleep 9 & echo ok`), "fork", "limit of 3 processes", 2},
		"time":                  {script(Spec{Limits: Limits{Timeout: 50 * time.Millisecond}}, `sleep 1000`), "", "time limit of 50ms", 124},
		"private folders":       {script(disk(Spec{}), `for f in /tmp/a ~/b; do head -c 700000 /dev/zero >$f; done`), "No space left", "", 1},
		"one file":              {script(disk(project(t, "")), `exec head -c 2000000 /dev/zero >a`), "", "disk limit of 1.0 MiB", 128 + int(unix.SIGXFSZ)},
		"a granted folder":      {script(disk(project(t, "")), `for f in a b; do head -c 700000 /dev/zero >$f; done; sleep 1000`), "", "disk limit of 1.0 MiB", 137},
	} {
		t.Run(name, func(t *testing.T) {
			if c.spec.Limits.Memory+int64(c.spec.Limits.Pids) > 0 {
				needCgroups(t)
			}
			out, exit := start(t, h, c.spec).finish()
			contains(t, out, c.out)
			contains(t, exit.Reason, c.reason)
			equal(t, exit.Code, c.code)
		})
	}
}

func TestATaskWithoutLimitsCannotUseUpTheMachine(t *testing.T) {
	h := newHost(t, Options{})
	if limit := h.Cgroup() + "/memory.max"; exists(limit) && readFile(t, limit) == "max\n" {
		t.Error("cells may have all memory")
	}
	equal(t, sh(t, h, Spec{}, `cat /proc/self/oom_score_adj`), "900")
	h.machine.Pids = 4 * 30
	const spawn = `for i in $(seq 100); do sleep 1000 & done`
	out, exit := start(t, h, script(Spec{}, spawn)).finish()
	contains(t, out, "fork")
	equal(t, exit.Code, 2)
	if !lacksCgroups(t) {
		sh(t, h, Spec{Limits: Limits{Pids: 200}}, spawn)
		sub := Spec{Limits: Limits{Pids: 200}, Parent: waitingParent(t, h, Spec{}, ":").Cell}
		out, _ = start(t, h, script(sub, spawn)).finish()
		contains(t, out, "fork")
	}
}

// A busy loop that is allowed a twentieth of a core uses no more than that, however idle the machine is.
func TestCPULimit(t *testing.T) {
	needCgroups(t)
	equal(t, sh(t, newHost(t, Options{}), Spec{Limits: Limits{CPUs: 0.05}}, `
		sh -c 'while :; do :; done' & sleep 1; awk '{ print ($14 + $15 < 25) }' /proc/$!/stat`), "1")
}

// Inside a cell there are no cgroups to use, as on a machine that delegates none.
func TestALimitThatCannotBeEnforcedIsAnError(t *testing.T) {
	out, _ := start(t, newHost(t, Options{}), helper(Spec{}, "bound")).finish()
	contains(t, out, "the memory limit cannot be enforced here")
}

func TestManyCellsAtOnce(t *testing.T) {
	h := newHost(t, Options{Spares: 2})
	tasks := make([]task, 200)
	var starting sync.WaitGroup
	for worker := range 4 {
		starting.Go(func() {
			for i := worker; i < len(tasks); i += 4 {
				tasks[i] = start(t, h, script(Spec{}, `read code; exit $code`))
			}
		})
	}
	starting.Wait()
	if own := ownMemory(t, tasks[0].os.Pid); own > 5<<20 {
		t.Errorf("an idle cell's init has %d bytes of its own", own)
	}
	for _, k := range tasks {
		_, err := k.in.WriteString("5\n")
		must(t, err)
		equal(t, k.Wait().Code, 5)
	}
}

func ownMemory(t testing.TB, pid int) (bytes int) {
	_, rest, _ := strings.Cut(readFile(t, fmt.Sprintf("/proc/%d/status", pid)), "RssAnon:")
	_, err := fmt.Sscan(rest, &bytes)
	must(t, err)
	return bytes << 10
}

// holdings are what a Host could leak.
type holdings struct{ descriptors, mounts, cgroups, goroutines, watches int }

func holdingsOf(t testing.TB, h *Host) holdings {
	fds, _ := os.ReadDir("/proc/self/fd")
	groups, _ := filepath.Glob(h.Cgroup() + "/*/cgroup.procs")
	h.watcher.mu.Lock()
	defer h.watcher.mu.Unlock()
	return holdings{len(fds), strings.Count(readFile(t, "/proc/self/mountinfo"), t.Name()), len(groups), runtime.NumGoroutine(), len(h.watcher.watchers)}
}

// CELL_TEST_RUNS=5000 makes this the long run.
func TestCellsInARowLeakNothing(t *testing.T) {
	needCgroups(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or finalisers would close what was left open
	h, spec := newHost(t, Options{}), project(t, `git init -q; echo dummy >.env`)
	round := func(i int) {
		spec := spec
		spec.CopyOnWrite, spec.Limits.Pids = i%5 == 1, map[bool]int{true: 10}[i%5 == 2]
		if i%5 == 3 {
			refused(t, h, Spec{Write: spec.Write, Limits: Limits{Pids: -1}}, "negative")
		}
		must(t, h.try(spec))
	}
	for i := range 5 {
		round(i)
	}
	var before holdings
	eventually(t, "the first cells are cleared away", func() bool {
		time.Sleep(100 * time.Millisecond)
		last := before
		before = holdingsOf(t, h)
		return before == last && before.cgroups == 0
	})
	runs, _ := strconv.Atoi(os.Getenv("CELL_TEST_RUNS"))
	for i := range max(runs, 50) {
		round(i)
	}
	var after holdings
	defer func() { t.Logf("before %+v, after %+v", before, after) }()
	eventually(t, "all is as before", func() bool { after = holdingsOf(t, h); return after == before })
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	if memory.HeapAlloc > 8<<20 {
		t.Errorf("%d bytes are still in use", memory.HeapAlloc)
	}
}
