package cell

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/cgroup"
)

// codeKilled is the exit code of a cell that was killed.
const codeKilled = 128 + int(unix.SIGKILL)

// A Cell is one confined process tree. It is safe for concurrent use.
type Cell struct {
	*blank
	host     *Host
	parent   *Cell
	plan     *plan
	limits   Limits
	bounds   *cgroup.Bounds
	terminal *os.File
	watching *watching
	spools   spools

	done   chan struct{} // closed once result is final
	result Exit

	mu        sync.Mutex
	ended     bool
	cause     Exit // why the broker killed the cell
	handedOut bool // the terminal is the caller's to close
	timer     *time.Timer
	children  map[*Cell]bool
}

// Doors returns the sockets on which the cell reaches the broker.
func (c *Cell) Doors() Doors { return c.doors }

// KeepTCP makes the TCP doors the caller's to close, so that a connection can
// still be accepted after the process that made it has ended.
func (c *Cell) KeepTCP() { c.keptTCP.Store(true) }

// Notices are sentences for the owner about grants that were left out.
func (c *Cell) Notices() []string { return c.plan.notices }

// CgroupID is the id of the cgroup v2 at or below which the command runs, or 0
// if the Host has none. It is a child of Host.Cgroup, except that a sub-task
// of a cell with limits lies below that cell's.
func (c *Cell) CgroupID() uint64 {
	// A gVisor cell's connections are made by its init, which is outside the limits.
	if id := c.bounds.ID(); id != 0 && !c.GVisor() {
		return id
	}
	return c.group.ID()
}

// Start starts the command. When it fails the cell ends, with the code that a
// shell would give; the error may wrap ErrNotFound or ErrNotExecutable.
func (c *Cell) Start() error {
	c.watching.begin()
	_, err := c.call(request{Start: true})
	name := c.plan.spec.Command[0]
	switch {
	case err == nil:
		c.startClock()
		return nil
	case errors.Is(err, unix.EALREADY):
		return errors.New("the cell has already been started")
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		c.end(127, "")
		if strings.Contains(name, " ") {
			return fmt.Errorf("%q: %w; give each word apart, or use sh -c", name, ErrNotFound)
		}
		return fmt.Errorf("%q: %w; check the name, or grant its folder with --read", name, ErrNotFound)
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.ENOEXEC):
		c.end(126, "")
		return fmt.Errorf("%q: %w; check its mode and its first line", name, ErrNotExecutable)
	}
	c.end(126, "")
	return fmt.Errorf("cannot start %q: %w", name, err)
}

// Terminal returns the master of the cell's pseudo-terminal, or nil if none of
// its streams is a terminal. The caller closes it, which hangs the terminal
// up. Output can still be read from it after the cell has ended.
func (c *Cell) Terminal() *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handedOut = true
	return c.terminal
}

// Stops receives a value when the command has been stopped, as by Ctrl-Z, and
// is closed when the cell has ended. Signal with SIGCONT resumes the command.
func (c *Cell) Stops() <-chan struct{} { return c.stops }

// Signal signals the command. Signals that a terminal would send reach its
// whole process group.
func (c *Cell) Signal(sig syscall.Signal) error {
	_, err := c.call(request{Signal: sig})
	return err
}

// Freeze stops every process of the cell and of its sub-tasks, in a way that
// none of them can undo, until thaw is called. Freezes may overlap.
func (c *Cell) Freeze() (thaw func()) {
	_, _ = c.call(request{Freeze: true}) // it fails only if the cell has ended
	var below []func()
	for _, child := range c.subTasks() {
		below = append(below, child.Freeze())
	}
	return func() {
		for _, thaw := range below {
			thaw()
		}
		_, _ = c.call(request{Thaw: true})
	}
}

// Kill ends the cell, started or not, and returns when nothing runs in it.
func (c *Cell) Kill() {
	c.end(codeKilled, "")
	<-c.done
}

// Wait returns once every process of the cell and of its sub-tasks is gone.
func (c *Cell) Wait() Exit {
	<-c.done
	return c.result
}

// Listen opens a TCP listener in the cell's network namespace. The caller closes it.
func (c *Cell) Listen(addr netip.AddrPort) (net.Listener, error) {
	fds, err := c.call(request{Listen: addr.String()})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s in the cell: %w", addr, err)
	}
	return adopt(fds[0], net.FileListener)
}

// Dial connects to a port on the cell's loopback: 127.0.0.1, or else ::1,
// where a server that was told "localhost" may be.
func (c *Cell) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	if c.GVisor() {
		return c.visit(port)
	}
	conn, err := c.dial(ctx, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port))
	if errors.Is(err, unix.ECONNREFUSED) {
		if conn, err := c.dial(ctx, netip.AddrPortFrom(netip.IPv6Loopback(), port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// dial lets package net connect a socket that the init made, by putting it in
// the place of the dialer's own before that is used.
func (c *Cell) dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	family, _ := sockaddr(addr)
	fds, err := c.call(request{Socket: family})
	if err != nil {
		return nil, err
	}
	defer closeAll(fds)
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		var swapped error
		err := raw.Control(func(fd uintptr) { swapped = unix.Dup3(fds[0], int(fd), unix.O_CLOEXEC) })
		return errors.Join(err, swapped)
	}}
	return dialer.DialContext(ctx, "tcp", addr.String())
}
