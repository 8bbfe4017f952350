package cell

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Create makes a cell whose namespaces, files and network are ready, and whose
// command has not started. Its resources are freed when the command ends or
// the cell is killed.
func (h *Host) Create(spec Spec) (*Cell, error) {
	if !h.enter() {
		return nil, errClosed
	}
	c := &Cell{host: h, parent: spec.Parent, limits: spec.Limits, done: make(chan struct{})}
	if err := c.build(spec); err != nil {
		c.abandon()
		h.busy.Done()
		return nil, err
	}
	go c.supervise()
	return c, nil
}

func (c *Cell) build(spec Spec) (err error) {
	if len(spec.Command) == 0 {
		return errors.New("there is no command to run; give one after --")
	}
	if spec.CopyOnWrite {
		return errors.New("copy-on-write is not available; run without it")
	}
	if c.plan, err = c.host.newPlan(spec); err != nil {
		return err
	}
	streams, err := openStreams(spec)
	if err != nil {
		return err
	}
	defer closeAll(streams.fds)
	if c.blank, err = c.host.blankFor(c.plan.spec); err != nil {
		return err
	}
	trees, err := c.plan.openTrees()
	if err != nil {
		return err
	}
	defer closeAll(trees)
	groups, err := c.limit()
	if err != nil {
		return err
	}
	defer closeAll(groups)

	master, err := c.call(request{Arrange: &arrangement{
		Command: spec.Command, Env: c.plan.env, Dir: c.plan.dir, Mounts: c.plan.mounts,
		Terminal: streams.isTerminal, Cgroups: len(groups), Disk: spec.Limits.Disk,
	}}, slices.Concat(streams.fds, trees, groups)...)
	if err != nil {
		return err
	}
	if len(master) > 0 {
		err = errors.Join(streams.imitate(master[0]), unix.SetNonblock(master[0], true))
		c.terminal = os.NewFile(uintptr(master[0]), "terminal")
	}
	if err != nil {
		return err
	}
	return c.parent.adopt(c)
}

// abandon frees what a failed build made.
func (c *Cell) abandon() {
	if c.terminal != nil {
		_ = c.terminal.Close()
	}
	if c.blank != nil {
		c.discard()
	}
	c.bounds.Remove()
}
