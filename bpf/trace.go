package bpf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// callCount is the size of the programs' tables of system calls.
const callCount = 1024

// hostPIDNamespace is the fixed inode number of the first PID namespace.
const hostPIDNamespace = 0xeffffffc

// tracer is a set of programs on tracepoints and LSM hooks. The kernel runs
// those for every process, and they pick out the cells themselves.
type tracer struct {
	*ebpf.Collection
	links []io.Closer
}

// attachTracer loads programs and attaches each where its section says.
func attachTracer[T ~uint32](load func() (*ebpf.CollectionSpec, error), parentCgroup string, calls *[callCount]T) (*tracer, error) {
	var pids unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &pids); err != nil || pids.Ino != hostPIDNamespace {
		return nil, errors.New("the kernel's process ids are not the broker's; run it in the host's PID namespace")
	}
	parent, err := CgroupID(parentCgroup)
	if err != nil {
		return nil, err
	}
	spec, err := load()
	if err != nil {
		return nil, err
	}
	settings := spec.Variables
	if err := errors.Join(settings["parent_cgroup"].Set(parent), settings["registers"].Set(registerOffsets()), settings["calls"].Set(calls)); err != nil {
		return nil, err
	}
	t := &tracer{}
	if t.Collection, err = ebpf.NewCollection(spec); err != nil {
		return nil, err
	}
	for name, program := range spec.Programs {
		if err := t.attach(t.Programs[name], program.AttachTo, parentCgroup); err != nil {
			return nil, errors.Join(fmt.Errorf("attaching %s: %w", program.SectionName, err), t.close())
		}
	}
	return t, nil
}

func (t *tracer) attach(program *ebpf.Program, hook, cgroup string) (err error) {
	var attached link.Link
	switch {
	case program.Type() == ebpf.LSM:
		attached, err = link.AttachLSM(link.LSMOptions{Program: program})
	case program.Type() == ebpf.SockOps:
		attached, err = link.AttachCgroup(link.CgroupOptions{Path: cgroup, Attach: ebpf.AttachCGroupSockOps, Program: program})
	case hook != "":
		attached, err = link.AttachRawTracepoint(link.RawTracepointOptions{Name: hook, Program: program})
	default:
		return nil
	}
	if err == nil {
		t.links = append(t.links, attached)
	}
	return err
}

// skipped counts the times that the kernel did not run a program, because it
// was already running on that processor.
func (t *tracer) skipped() (total uint64, err error) {
	for _, program := range t.Programs {
		stats, err := program.Stats()
		if err != nil {
			return 0, err
		}
		total += stats.RecursionMisses
	}
	return total, nil
}

// forget deletes the entries of a hash map that are no longer wanted.
func forget[K, V any](table *ebpf.Map, unwanted func(K) bool) error {
	const batch = 4096
	keys, values := make([]K, batch), make([]V, batch)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := table.BatchLookup(&cursor, keys, values, nil)
		for _, key := range keys[:n] {
			if unwanted(key) {
				_ = table.Delete(&key) // fails only if it has gone already
			}
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (t *tracer) close() error {
	var errs []error
	for _, attached := range t.links {
		errs = append(errs, attached.Close())
	}
	t.Close()
	return errors.Join(errs...)
}

// registerOffsets locates a call's number and first five arguments in struct pt_regs.
func registerOffsets() [6]uint32 {
	if runtime.GOARCH == "arm64" {
		return [6]uint32{280, 272, 8, 16, 24, 32}
	}
	return [6]uint32{120, 112, 104, 96, 56, 72}
}

// text makes printable a string that a cell chose.
func text(zeroEnded []byte) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, unix.ByteSliceToString(zeroEnded))
}

// texts splits strings that each end in a zero, but perhaps the last.
func texts(buffer []byte, size uint32) (all []string) {
	for field := range bytes.SplitAfterSeq(buffer[:min(int(size), len(buffer))], []byte{0}) {
		if len(field) > 0 {
			all = append(all, text(field))
		}
	}
	return all
}

// trailPath decodes a struct trail. A path that was too long begins with an ellipsis.
func trailPath(names []byte, size, whole uint32) string {
	parts := texts(names, size)
	slices.Reverse(parts)
	if whole == 0 {
		return "…/" + strings.Join(parts, "/")
	}
	return "/" + strings.Join(parts, "/")
}
