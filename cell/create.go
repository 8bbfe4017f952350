package cell

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	maxAttempts = 3
	usualUmask  = 0o022
)

// Create makes a cell whose namespaces, files and network are ready, and whose
// command has not started. Its resources are freed when the command ends or
// the cell is killed.
func (h *Host) Create(spec Spec) (*Cell, error) {
	if !h.enter() {
		return nil, errClosed
	}
	for attempt := 1; ; attempt++ {
		c := &Cell{host: h, parent: spec.Parent, limits: spec.Limits, done: make(chan struct{})}
		err := c.build(spec)
		if err == nil {
			go c.supervise()
			return c, nil
		}
		c.abandon()
		// A file to be covered may have moved since it was found.
		if moved := errors.As(err, new(remoteError)) && errors.Is(err, unix.ENOENT); !moved || attempt == maxAttempts {
			h.busy.Done()
			return nil, err
		}
	}
}

func (c *Cell) build(spec Spec) (err error) {
	if len(spec.Command) == 0 {
		return errors.New("there is no command to run; give one after --")
	}
	c.plan = &plan{host: c.host, spec: spec}
	if err := c.plan.make(); err != nil {
		return err
	}
	c.watching = c.watch()
	streams, err := openStreams(spec)
	if err != nil {
		return err
	}
	defer closeAll(streams.fds)
	if err := c.shield(streams); err != nil {
		return err
	}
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
		Command: spec.Command, Env: c.plan.env, Dir: c.plan.dir, Umask: *cmp.Or(spec.Umask, new(usualUmask)), Mounts: c.plan.mounts,
		Terminal: streams.isTerminal, Cgroups: len(groups), Disk: spec.Limits.Disk, Resources: c.resourceLimits(),
		Processes: c.defaultProcesses(), Guards: c.plan.swept(), Layered: c.plan.spec.CopyOnWrite, Runsc: c.plan.runsc,
		PipeInput: streams.pipeInput,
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
	_ = c.spools.finish() // nothing ran, so nothing was written
	c.bounds.Remove()
	c.watching.release()
	if c.plan != nil {
		c.plan.close()
		_, _ = c.plan.layers.Finish() // nothing ran, so it removes them
	}
}
