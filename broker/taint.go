package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/internal/opens"
	"github.com/gatehouse/gatehouse/internal/paths"
	"github.com/gatehouse/gatehouse/sentinel"
)

// planPrivate lists every path whose opening is to taint the task, whether or
// not the task will be shown it: a private folder is private by whichever
// grant it is reached.
func (b *broker) planPrivate(p *plan, parent *task) {
	if parent != nil {
		p.spec.Private = parent.cell.Private()
		return
	}
	for _, path := range p.private {
		p.spec.Private = append(p.spec.Private, realPath(path))
	}
	for _, mark := range b.sentinel.Marks() {
		p.marked = append(p.marked, mark.Path)
	}
	p.spec.Private = append(p.spec.Private, p.marked...)
}

// trackTaint sees to it that the task is tainted before private data can reach
// it by a file or a stream, and that its own mark will follow what it writes.
func (t *task) trackTaint(std streams) error {
	if t.parent == nil {
		if err := t.enter(std); err != nil {
			return err
		}
	} else if path, found := t.newlyPrivate(); found {
		return t.Taint("was given " + path + " as private by its parent")
	}
	private := t.cell.Private()
	if len(private) == 0 || t.Tainted() != "" {
		return nil
	}
	target := opens.Target{Init: t.cell.InitPID(), Paths: private, Layered: t.outermost().plan.spec.CopyOnWrite, Copied: t.cell.GVisor()}
	watch, err := t.broker.opens.Watch(target, func(path string) {
		// The task has the data already, so the only way to refuse is to end it.
		if t.taintByFile("read "+cmp.Or(path, "something in "+private[0])) != nil {
			t.outermost().cancel()
		}
	})
	if err != nil {
		return t.taintByFile(fmt.Sprintf("could read %s, which cannot be watched (%v),", private[0], err))
	}
	t.onEnd(watch.Close)
	return nil
}

// taintByFile leaves clean processes their allowances, unless the session can
// read its own output: the broker or a program of the host may carry that, and
// the kernel does not follow them.
func (t *task) taintByFile(why string) error {
	if session := t.outermost().plan; session.perProcess && session.readsOwnOutput() {
		return t.Taint(why)
	}
	return t.TaintByFile(why)
}

// newlyPrivate finds a path that only a sub-task's parent calls private, and so nothing watches.
func (t *task) newlyPrivate() (path string, found bool) {
	watched := slices.Concat(t.outermost().plan.private, t.parent.cell.Private())
	for _, path := range t.plan.private {
		if !paths.WithinAny(path, watched) {
			return path, true
		}
	}
	return "", false
}

// unmark serves `gatehouse taint clear`.
func (b *broker) unmark(path string) error { return b.sentinel.Clear(realPath(path)) }

// enter tells Sentinel what the session shares with the host.
func (t *task) enter(std streams) error {
	shared := t.cell.Reach()
	if t.plan.dryRun {
		shared.Write = nil
	}
	input := streamName(std[0])
	outputs := slices.DeleteFunc([]string{streamName(std[1]), streamName(std[2])}, func(name string) bool { return name == "" })
	reach := sentinel.Reach{
		Read: slices.Concat(shared.Read, shared.Own), Write: slices.Concat(shared.Write, shared.Own, outputs),
		Downstream: func() []string { return downstream(outputs) },
	}
	t.plan.readsOwnOutput = func() bool {
		return slices.ContainsFunc(slices.Concat(outputs, downstream(outputs)), func(name string) bool { return paths.WithinAny(name, reach.Read) })
	}
	// What is open already, or is seen in another place, no watch would tell of.
	unwatched := shared.Own
	if input != "" {
		reach.Read, unwatched = append(reach.Read, input), append(unwatched, input)
	}
	for _, path := range t.plan.spec.Private {
		switch {
		case !paths.Overlaps(path, shared.Read), paths.Overlaps(path, unwatched):
		case slices.Contains(t.plan.marked, path) && t.speaksUnopened(path):
		default:
			reach.Watched = append(reach.Watched, path)
		}
	}
	err := t.Enter(reach)
	if input != "" && paths.WithinAny(input, t.plan.spec.Private) {
		err = errors.Join(err, t.Taint("was given "+input+" as its input"))
	}
	return err
}

// speaksUnopened reports whether what the task sees of a marked path may hold
// text that can be read without opening anything: the target of a link, or an
// extended attribute. A tree that is too large to look through quickly may.
func (t *task) speaksUnopened(marked string) bool {
	const mostEntries = 5000
	entries, speaks := 0, errors.New("it does")
	return slices.ContainsFunc(t.cell.Private(), func(root string) bool {
		return paths.Overlaps(root, []string{marked}) && filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if entries++; err != nil || entries > mostEntries || entry.Type() == fs.ModeSymlink || hasAttributes(path) {
				return speaks
			}
			return nil
		}) != nil
	})
}

func hasAttributes(path string) bool {
	var names [256]byte
	n, err := unix.Llistxattr(path, names[:])
	if err != nil {
		return !errors.Is(err, unix.ENOTSUP)
	}
	return n > 0 && string(names[:n]) != "security.selinux\x00"
}
