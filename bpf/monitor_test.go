package bpf

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// inCgroup prepares a shell command that starts in a cgroup.
func inCgroup(t testing.TB, cgroup, dir, script string) *exec.Cmd {
	folder, err := os.Open(cgroup)
	must(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	self, err := os.Executable()
	must(t, err)
	command := exec.Command("/bin/sh", "-c", script)
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin", "ACT=" + self, actorVariable + "=1"}
	command.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())}
	return command
}

// watched is a cell under a monitor, with a folder to work in.
type watched struct {
	testing.TB
	*Watch
	parent, cgroup, dir string
	events              chan Event
}

func watch(t testing.TB) *watched {
	if !privileged() {
		t.Skip("needs root; it also runs in TestDebianKernel")
	}
	w := &watched{TB: t, parent: makeCgroup(t, cgroupRoot(t)), dir: t.TempDir(), events: make(chan Event, 1000)}
	monitor, err := AttachMonitor(w.parent)
	if err != nil {
		t.Fatalf("%+v", err)
	}
	t.Cleanup(func() { must(t, monitor.Close()) })
	w.cgroup = makeCgroup(t, w.parent)
	id, err := CgroupID(w.cgroup)
	must(t, err)
	w.Watch, err = monitor.Add(id, func(event Event) { w.events <- event })
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

// run returns a script's output, and its events of one kind.
func (w *watched) run(script string, kind Kind) (string, []Event) {
	output, _ := inCgroup(w, w.cgroup, w.dir, script).Output() // failing is often the point
	w.monitor.reports.catchUp()
	var events []Event
	for len(w.events) > 0 {
		if event := <-w.events; event.Kind == kind {
			events = append(events, event)
		}
	}
	return string(output), events
}

func (w *watched) await(wanted func(Event) bool) Event {
	for timeout := time.After(time.Minute); ; {
		select {
		case event := <-w.events:
			if wanted(event) {
				return event
			}
		case <-timeout:
			w.Fatal("the event did not come")
		}
	}
}

// hold starts a script and waits until it has stopped.
func (w *watched) hold(script string) (*exec.Cmd, Event) {
	command := inCgroup(w, w.cgroup, w.dir, script)
	must(w, command.Start())
	event := w.await(func(e Event) bool { return e.Action == Hold })
	must(w, unix.Waitid(unix.P_PID, command.Process.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	return command, event
}

func (w *watched) made(name string) bool {
	_, err := os.Stat(filepath.Join(w.dir, name))
	return err == nil
}

func TestMonitor(t *testing.T) {
	shared := watch(t)
	shared.run(`mkdir bin; cp /bin/sh bin/sh; ln -s bin/sh ash
		printf '#!/bin/sh\necho ran >$1\n' >bin/deploy; chmod +x bin/deploy; ln -s bin/deploy alias; ln -s $ACT bin/called`, Started)
	for name, test := range map[string]func(*watched){
		"starts": testStarts, "opens": testOpens, "refused calls": testRefusedCalls, "only cells": testOnlyCells,
		"refuse": testRefuse, "hold": testHold, "bad rules": testBadRules, "nested cell": testNestedCell,
	} {
		t.Run(name, func(t *testing.T) {
			w := *shared
			w.TB = t
			must(t, w.SetPrograms(nil))
			w.run("true", Started)
			test(&w)
		})
	}
}

func testStarts(w *watched) {
	output, events := w.run(`./ash -c 'echo $$' "$(printf 'a\033b')" '' c`, Started)
	got := events[len(events)-1]
	if got.Path != w.dir+"/bin/sh" || got.Given != "./ash" || fmt.Sprintln(got.PID) != output || !slices.Equal(got.Args[1:], []string{"-c", "echo $$", "a?b", "", "c"}) {
		w.Errorf("got %+v for process %s", got, output)
	}
	deep := strings.Repeat(strings.Repeat("d", 200)+"/", 5)
	_, events = w.run("mkdir -p "+deep+"; cp bin/sh "+deep+"; "+deep+"sh -c true "+strings.Repeat("x", 2000), Started)
	if got := events[len(events)-1]; !strings.HasPrefix(got.Path, "…/d") || !strings.HasSuffix(got.Path, "d/sh") || len(got.Args[0]) != 512 {
		w.Errorf("got %+v", got)
	}
}

func testOpens(w *watched) {
	_, events := w.run(`: >.env; cat home/.ssh/id etc/shadow ./etc/.env shadow a.env .envoy etc/hosts .config/ghost; cd ./.aws`, Opened)
	var got []string
	for _, event := range events {
		got = append(got, fmt.Sprintf("%s %d", filepath.Base(event.Given), event.Errno))
	}
	if want := []string{".env 0", "id 2", "shadow 2", ".env 2", ".aws 2"}; !slices.Equal(got, want) {
		w.Errorf("got %q, want %q", got, want)
	}
}

func testRefusedCalls(w *watched) {
	_, events := w.run("$ACT filtered", RefusedCall)
	if len(events) != 1 || events[0].Call != "unshare" || events[0].Errno != unix.EPERM {
		w.Errorf("got %+v", events)
	}
}

func testOnlyCells(w *watched) {
	must(w, w.SetPrograms(map[string]Action{"deploy": Refuse}))
	before := count(w.monitor.reports.reported)
	for _, cgroup := range []string{makeCgroup(w, w.parent), w.parent, makeCgroup(w, cgroupRoot(w))} {
		must(w, inCgroup(w, cgroup, w.dir, "cat ./.netrc; bin/deploy /dev/null").Run())
	}
	if after := count(w.monitor.reports.reported); after != before {
		w.Errorf("%d events from outside the cell", after-before)
	}
}

func testRefuse(w *watched) {
	self, err := os.Executable()
	must(w, err)
	long := strings.Repeat("./", 700)
	for _, c := range []struct{ program, command string }{
		{"deploy", "bin/deploy refused"},
		{"deploy", "./alias refused"},
		{"deploy", long + "bin/deploy refused"},
		{"called", "bin/called touch refused"},
		{filepath.Base(self), "bin/called touch refused"},
	} {
		must(w, w.SetPrograms(map[string]Action{c.program: Refuse}))
		output, events := w.run(c.command+"; echo $?", Started)
		if last := events[len(events)-1]; output != "137\n" || w.made("refused") || last.Action != Refuse || last.Program != c.program {
			w.Errorf("%s: got %q and %+v", c.command, output, last)
		}
	}
	if w.run("cat bin/deploy; ./alias allowed", Started); !w.made("allowed") {
		w.Error("a rule outlived its removal")
	}
}

func testHold(w *watched) {
	must(w, w.SetPrograms(map[string]Action{"deploy": Hold}))
	for i, script := range []string{"exec bin/deploy ", "exec ./alias "} {
		file := fmt.Sprint("held", i)
		command, event := w.hold(script + file)
		must(w, command.Process.Signal(unix.SIGCONT))
		w.await(func(e Event) bool { return e.Kind == Resumed && e.PID == event.PID })
		if command.Wait() == nil || w.made(file) || !errors.Is(w.Release(event), ErrNotHeld) {
			w.Errorf("%s: SIGCONT released it", script)
		}
		command, event = w.hold(script + file)
		must(w, w.Kill(event))
		if command.Wait() == nil || w.made(file) {
			w.Errorf("%s: it ran though killed", script)
		}
		command, event = w.hold(script + file)
		must(w, w.Release(event))
		if err := command.Wait(); err != nil || !w.made(file) {
			w.Errorf("%s: it did not run when released: %v", script, err)
		}
	}
}

func testNestedCell(w *watched) {
	inner, starts := makeCgroup(w, w.cgroup), 0
	added, err := w.monitor.Add(get(CgroupID(inner)), func(Event) { starts++ })
	must(w, err)
	must(w, inCgroup(w, makeCgroup(w, inner), w.dir, ":").Run())
	must(w, added.Close())
	if starts != 1 || len(w.events) != 0 {
		w.Errorf("the inner cell has %d events, and the outer %d", starts, len(w.events))
	}
}

func testBadRules(w *watched) {
	for _, name := range []string{"", "/bin/sh", "a\x00", strings.Repeat("a", 256)} {
		if w.SetPrograms(map[string]Action{name: Hold}) == nil {
			w.Errorf("%q was accepted", name)
		}
	}
	if _, err := w.monitor.Add(w.id, func(Event) {}); err == nil {
		w.Error("a cell was added twice")
	}
}

func TestFloodIsCountedAndHoldsNothing(t *testing.T) {
	w := watch(t)
	must(t, w.SetPrograms(map[string]Action{"env": Hold}))
	// Nobody takes the events, so the ring buffer fills.
	output, _ := inCgroup(t, w.cgroup, w.dir, `i=0; while [ $((i += 1)) -lt 3000 ]; do : >.env; done; /usr/bin/env; echo $?`).Output()
	go func() {
		for range w.events {
		}
	}()
	must(t, w.Close())
	close(w.events)
	if string(output) != "137\n" || w.monitor.Lost() == 0 {
		t.Errorf("got %q, with %d lost", output, w.monitor.Lost())
	}
}

func BenchmarkAttachMonitor(b *testing.B) {
	w := watch(b)
	for b.Loop() {
		monitor, err := AttachMonitor(w.parent)
		must(b, err)
		b.StopTimer()
		must(b, monitor.Close())
		b.StartTimer()
	}
}

func BenchmarkMonitorAdd(b *testing.B) {
	w := watch(b)
	for b.Loop() {
		added, err := w.monitor.Add(w.id+1, func(Event) {})
		must(b, err)
		must(b, added.Close())
	}
}

// BenchmarkMonitoredCalls gives the cost of a call in a cell, without the monitor and with it.
func BenchmarkMonitoredCalls(b *testing.B) {
	for _, call := range []string{"opens", "getppids"} {
		repeat := func(b *testing.B, cgroup string) {
			b.ResetTimer()
			must(b, inCgroup(b, cgroup, "/", fmt.Sprint("$ACT ", call, " ", b.N)).Run())
			b.StopTimer()
		}
		b.Run(call+"/bare", func(b *testing.B) { repeat(b, makeCgroup(b, cgroupRoot(b))) })
		b.Run(call+"/outside", func(b *testing.B) { watch(b); repeat(b, makeCgroup(b, cgroupRoot(b))) })
		b.Run(call+"/watched", func(b *testing.B) { repeat(b, watch(b).cgroup) })
	}
}

// BenchmarkMonitoredBuild compiles part of Go's library with and without the monitor, in turns.
func BenchmarkMonitoredBuild(b *testing.B) {
	parent := makeCgroup(b, cgroupRoot(b))
	cgroup := makeCgroup(b, parent)
	build := func() float64 {
		command := inCgroup(b, cgroup, "/", "go build -a errors")
		command.Env = os.Environ()
		must(b, command.Run())
		return (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	}
	var bare, monitored float64
	for b.Loop() {
		bare += build()
		monitor := get(AttachMonitor(parent))
		get(monitor.Add(get(CgroupID(cgroup)), func(Event) {}))
		monitored += build()
		must(b, monitor.Close())
	}
	b.ReportMetric(100*(monitored/bare-1), "%cpu")
}
