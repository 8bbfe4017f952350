package cell

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// settleRounds bounds the wait for threads that are busy in the kernel. They
	// stop as they leave it.
	settleRounds = 200
	// rescan is how often a frozen cell is searched for a thread that was being born.
	rescan = 250 * time.Millisecond
)

// A freezer holds every thread of the cell as a debugger would. That needs no
// cgroup, no signal undoes it, and the init stays awake to end with the broker.
type freezer struct {
	// holds counts the freezes that have not been thawed.
	holds          atomic.Int32
	thawing, ended chan struct{}
	// gvisor says that the cell's processes are gVisor's.
	gvisor bool
}

func (f *freezer) freeze() {
	if f.holds.Add(1) > 1 {
		return
	}
	f.thawing, f.ended = make(chan struct{}), make(chan struct{})
	still := make(chan struct{})
	go f.hold(still)
	<-still
}

func (f *freezer) thaw() {
	if f.holds.Load() == 1 {
		close(f.thawing)
		<-f.ended
	}
	f.holds.Add(-1)
}

func (f *freezer) hold(still chan<- struct{}) {
	// A tracer is a thread. Its end lets go of whatever release could not.
	runtime.LockOSThread()
	defer close(f.ended)
	signalled := map[int]bool{}
	// The second quiet round finds what was forked while the first was listed.
	for round, quiet := 0, 0; round < settleRounds && quiet < 2; round++ {
		if quiet++; f.stopThreads(signalled) > 0 {
			quiet = 0
			time.Sleep(time.Millisecond)
		}
	}
	close(still)
	for {
		select {
		case <-time.After(rescan):
			f.stopThreads(signalled)
		case <-f.thawing:
			for _, t := range threads() {
				release(t.id)
			}
			for pid := range signalled {
				_ = unix.Kill(pid, unix.SIGCONT) // it may have been killed
			}
			return
		}
	}
}

// stopThreads tells each thread that could run to stop, and counts them. Its
// calls fail for a thread that has ended, or is held already.
func (f *freezer) stopThreads(signalled map[int]bool) (awake int) {
	all := threads()
	if f.gvisor {
		all = withoutStubs(all)
	}
	for _, t := range all {
		if t.state == 't' || t.state == 'Z' || t.state == 'X' {
			continue
		}
		awake++
		_ = unix.PtraceSeize(t.id)
		// If it has a debugger in the cell, a signal makes it wait for that, which is frozen too.
		if unix.PtraceInterrupt(t.id) != nil && unix.Tgkill(t.process, t.id, unix.SIGSTOP) == nil {
			signalled[t.process] = true
		}
	}
	return awake
}

// withoutStubs leaves out the processes in which gVisor runs a task's code: a
// new one has one thread, and gVisor traces the first of any other. It breaks if
// another takes their stops or signals them, even of a thread that is between
// two of its tracers. They can make no system call while it is held.
func withoutStubs(all []thread) []thread {
	gvisors, stubs := map[int]bool{}, map[int]bool{}
	for _, t := range all {
		gvisors[t.id] = true
	}
	for _, t := range all {
		if t.siblings <= 1 || gvisors[t.tracer] {
			stubs[t.process] = true
		}
	}
	return slices.DeleteFunc(all, func(t thread) bool { return stubs[t.process] })
}

// release lets a thread go, with the signal that it was about to take, if any.
func release(id int) {
	var info unix.Siginfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(id), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 || info.Code>>8 == unix.PTRACE_EVENT_STOP {
		info.Signo = 0
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(id), 0, uintptr(info.Signo), 0, 0)
}

type thread struct {
	process, id, tracer int
	siblings            int // the threads of its process
	state               rune
}

// threads lists all in the cell but the init's own.
func threads() (all []thread) {
	files, _ := filepath.Glob("/proc/[0-9]*/task/*/status") // the pattern is valid
	for _, file := range files {
		if strings.HasPrefix(file, "/proc/1/") {
			continue
		}
		if t, err := readThread(file); err == nil { // or it has ended
			all = append(all, t)
		}
	}
	return all
}

// readThread cannot be misled by the name that a thread chooses, in which the kernel escapes line ends.
func readThread(file string) (t thread, err error) {
	status, err := os.ReadFile(file)
	field := func(name string) string {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		return value + " "
	}
	if err == nil {
		_, err = fmt.Sscanf(field("Tgid")+field("Pid")+field("TracerPid")+field("Threads")+field("State"),
			"%d %d %d %d %c", &t.process, &t.id, &t.tracer, &t.siblings, &t.state)
	}
	return t, err
}
