package bpf

//go:generate go run github.com/cilium/ebpf/cmd/bpf2go -cc clang-14 -target bpfel -type kind monitor src/monitor.c -- -Wall -Werror -mcpu=v3 -idirafter /usr/include/x86_64-linux-gnu -idirafter /usr/include/aarch64-linux-gnu

import (
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Monitor reports what cells run, open and are refused. It goes by names, so it
// is a record and a tripwire, not a wall.
type Monitor struct {
	tracer  *tracer
	reports *reports[Event]
	close   func() error
}

// SensitiveNames lists the names, and pairs of names, that make a path sensitive.
func SensitiveNames() []string {
	return []string{
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".netrc", ".pgpass", ".git-credentials", ".password-store",
		".env", ".env.local", ".env.production", ".docker/config.json", ".config/gcloud", ".config/gh", "etc/shadow", "etc/sudoers",
	}
}

// hashName agrees with scan_byte in src/monitor.c.
func hashName(name string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	return hash.Sum64()
}

// AttachMonitor prepares to watch children of parentCgroup. It mounts nothing.
func AttachMonitor(parentCgroup string) (*Monitor, error) {
	t, err := attachTracer(loadMonitor, parentCgroup, watchedCalls())
	if err != nil {
		return nil, explain("the monitor", err)
	}
	for _, name := range SensitiveNames() {
		if err := t.Maps[monitorMapSensitive].Put(hashName(name), uint8(1)); err != nil {
			return nil, errors.Join(err, t.close())
		}
	}
	m := &Monitor{tracer: t}
	if m.reports, err = readReports(t.Maps[monitorMapEvents], t.Variables[monitorVarReported], decodeEvent); err != nil {
		return nil, errors.Join(err, t.close())
	}
	m.close = sync.OnceValue(func() error { return errors.Join(m.reports.close(), t.close()) })
	return m, nil
}

func explain(what string, err error) error {
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("the kernel does not permit %s (%w); it needs root, or CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN, and a kernel that allows such programs", what, unix.EPERM)
	}
	return fmt.Errorf("cannot load %s: %w", what, err)
}

// Lost counts the events that came faster than they were taken, and the times
// that the kernel skipped a program.
func (m *Monitor) Lost() uint64 {
	skipped, _ := m.tracer.skipped() // 0 once closed
	return count(m.tracer.Variables[monitorVarLost]) + skipped
}

// Close delivers the events that still wait, and detaches the programs.
func (m *Monitor) Close() error { return m.close() }

// Watch is the monitor's view of one cell.
type Watch struct {
	monitor *Monitor
	id      uint64
	close   func() error

	mu sync.Mutex
	// rules are in force; names also has earlier ones, for events on their way.
	rules map[uint64]Action
	names map[uint64]string
}

// Add starts to watch a cgroup below the parent, with those of its descendants
// that are not added themselves.
//
// One goroutine calls seen for all cells, so a slow one loses events, and it
// must not wait for the owner or for a Close.
func (m *Monitor) Add(cgroupID uint64, seen func(Event)) (*Watch, error) {
	if cgroupID == 0 {
		return nil, errors.New("0 is not a cgroup id")
	}
	cells := m.tracer.Maps[monitorMapCells]
	if err := cells.Update(&cgroupID, new(uint64), ebpf.UpdateNoExist); err != nil {
		return nil, fmt.Errorf("adding cgroup %d to the monitor: %w", cgroupID, err)
	}
	w := &Watch{monitor: m, id: cgroupID, rules: map[uint64]Action{}, names: map[uint64]string{}}
	m.reports.subscribe(cgroupID, func(event Event) {
		w.mu.Lock()
		event.Program = w.names[event.program]
		w.mu.Unlock()
		seen(event)
	})
	w.close = sync.OnceValue(func() error {
		err := errors.Join(cells.Delete(&cgroupID), w.SetPrograms(nil))
		m.reports.unsubscribe(cgroupID)
		return err
	})
	return w, nil
}

// MaxPrograms is how many programs one cell may have rules for.
const MaxPrograms = 256

// SetPrograms replaces the cell's rules. A key is a file's name, such as "ssh".
// It matches both the name by which a program is called and that of the file
// behind any symbolic links.
func (w *Watch) SetPrograms(rules map[string]Action) error {
	if len(rules) > MaxPrograms {
		return fmt.Errorf("there are rules for %d programs, and the limit is %d", len(rules), MaxPrograms)
	}
	for name, action := range rules {
		if name == "" || len(name) > unix.NAME_MAX || strings.ContainsAny(name, "/\x00") || action > Refuse {
			return fmt.Errorf("%q cannot be held or refused; give a program's file name, without its folder", name)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	table := w.monitor.tracer.Maps[monitorMapPrograms]
	for name, action := range rules {
		hash := hashName(name)
		if err := table.Put(&monitorProgram{Cell: w.id, Name: hash}, &action); err != nil {
			return fmt.Errorf("setting the rule for %q: %w", name, err)
		}
		w.rules[hash], w.names[hash] = action, name
	}
	for hash := range w.rules {
		if _, keep := rules[w.names[hash]]; keep {
			continue
		}
		if err := table.Delete(&monitorProgram{Cell: w.id, Name: hash}); err != nil {
			return fmt.Errorf("removing the rule for %q: %w", w.names[hash], err)
		}
		delete(w.rules, hash)
	}
	return nil
}

// ErrNotHeld says that a process has ended, or was released before.
var ErrNotHeld = errors.New("the process is no longer held")

// Release lets the process of a [Hold] event run. Nothing else can.
func (w *Watch) Release(held Event) error {
	return w.signalHeld(held, unix.SIGCONT, func(table *ebpf.Map) error { return table.Delete(&held.thread) })
}

// Kill ends the process of a [Hold] event.
func (w *Watch) Kill(held Event) error {
	return w.signalHeld(held, unix.SIGKILL, func(*ebpf.Map) error { return nil })
}

// signalHeld pins the process before it checks the hold, so that the signal
// cannot reach a later owner of the same id.
func (w *Watch) signalHeld(held Event, signal unix.Signal, prepare func(*ebpf.Map) error) error {
	process, err := unix.PidfdOpen(int(held.PID), 0)
	if errors.Is(err, unix.ESRCH) || held.Action != Hold {
		err = ErrNotHeld
	}
	if process >= 0 {
		defer unix.Close(process)
	}
	if err != nil {
		return err
	}
	table := w.monitor.tracer.Maps[monitorMapHeld]
	var hold monitorHold
	if table.Lookup(&held.thread, &hold) != nil || hold.Since != held.since || prepare(table) != nil {
		return ErrNotHeld
	}
	return unix.PidfdSendSignal(process, signal, nil, 0)
}

// Close stops watching. It returns when the cell's earlier events have been
// delivered. End the cell first: a process that is held can then be continued.
func (w *Watch) Close() error { return w.close() }
