// Package tty joins the owner's terminal to a cell's.
//
// A cell never holds the owner's terminal. It has one of its own, and the
// client copies between the two, so that the cell's line discipline turns
// Ctrl-C and Ctrl-Z into signals just as the owner's would have.
package tty

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// claimPoll is how often a Relay checks for what no signal tells it: that a
// running job has been brought forward, or that a program has left line mode.
const claimPoll = 100 * time.Millisecond

// A Relay copies between the two terminals until it is closed.
type Relay struct {
	master  *os.File
	in, out int // the owner's terminal
	// raw is set when the cell has the terminal to itself. In a pipeline the
	// other programs expect it in its ordinary mode.
	raw bool
	// piped is set when the cell's input is not the terminal. What is typed is
	// then meant for others, unless the cell asks for single keys, as a pager does.
	piped bool

	signals chan os.Signal
	wake    [2]int // a pipe, closed to end the copying of input
	input   sync.WaitGroup
	drained chan struct{}

	mu    sync.Mutex
	saved *term.State // set while the terminal is out of its ordinary mode
}

// Attach takes over master, from Cell.Terminal, and starts copying. The
// streams are those that the cell's Spec was given.
func Attach(master, stdin, stdout, stderr *os.File) (*Relay, error) {
	r := &Relay{master: master, in: terminal(stdin), signals: make(chan os.Signal, 4), drained: make(chan struct{})}
	if r.out = terminal(stdout); r.out >= 0 {
		r.raw = r.in >= 0
	} else if r.out = terminal(stderr); r.out < 0 {
		r.out = r.in
	}
	if r.piped = r.in < 0; r.piped {
		r.in = r.out
	}
	if err := unix.Pipe2(r.wake[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	signal.Notify(r.signals, unix.SIGWINCH, unix.SIGCONT)
	r.claim()
	r.resize()
	go r.followSignals()
	go r.copyOutput()
	r.input.Go(r.copyInput)
	return r, nil
}

// Suspend stops this job, as the cell's command was stopped, and returns when
// the shell resumes it. The caller then sends the cell SIGCONT.
func (r *Relay) Suspend() {
	r.mu.Lock()
	r.restore()
	StopJob()
	r.mu.Unlock()
	r.claim()
	r.resize()
}

// Close shows the rest of the output and puts the owner's terminal back as it
// was. Call it once the cell has ended.
func (r *Relay) Close() {
	_ = unix.Close(r.wake[1])
	select {
	case <-r.drained:
	case <-time.After(5 * time.Second): // the cell lives on, or the terminal is stuck
	}
	signal.Stop(r.signals)
	close(r.signals)
	_ = r.master.Close()
	r.input.Wait()
	_ = unix.Close(r.wake[0])
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restore()
	r.raw = false
}

// claim reports whether what is typed is for the cell, and sets the terminal's mode to suit.
func (r *Relay) claim() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if group, err := unix.IoctlGetInt(r.in, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return false
	}
	if !r.raw && !r.wantsKeys() {
		r.restore()
		return !r.piped
	}
	// Setting a mode fails only on a terminal that has hung up.
	if r.saved == nil && r.raw {
		r.saved, _ = term.MakeRaw(r.in)
	} else if r.saved == nil {
		r.saved, _ = passKeys(r.in)
	}
	return true
}

// wantsKeys reports whether a program has taken the cell's terminal out of line mode.
func (r *Relay) wantsKeys() (wants bool) {
	r.withMaster(func(fd int) {
		modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		wants = err == nil && modes.Lflag&unix.ICANON == 0
	})
	return wants
}

// passKeys has a terminal deliver each key as it is, and leaves its signals and its output alone.
func passKeys(fd int) (*term.State, error) {
	saved, stateErr := term.GetState(fd)
	modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err = errors.Join(stateErr, err); err != nil {
		return nil, err
	}
	modes.Lflag &^= unix.ICANON | unix.ECHO
	modes.Iflag &^= unix.ICRNL
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	return saved, unix.IoctlSetTermios(fd, unix.TCSETS, modes)
}

// withMaster does nothing once the Relay is closed.
func (r *Relay) withMaster(use func(fd int)) {
	if raw, err := r.master.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func (r *Relay) restore() {
	if r.saved != nil {
		_ = term.Restore(r.in, r.saved)
		r.saved = nil
	}
}

func (r *Relay) followSignals() {
	for range r.signals {
		r.claim()
		r.resize()
	}
}

func (r *Relay) resize() {
	if size, err := unix.IoctlGetWinsize(r.out, unix.TIOCGWINSZ); err == nil {
		r.withMaster(func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
	}
}

// copyOutput ends when the last process of the cell has closed its terminal.
// If the owner's has gone, the output is discarded so that the cell can finish.
func (r *Relay) copyOutput() {
	defer close(r.drained)
	if _, err := io.Copy(writer(r.out), r.master); errors.Is(err, errGone) {
		_, _ = io.Copy(io.Discard, r.master)
	}
}

// copyInput reads only when there is something to read, so that no keys meant
// for the shell are taken after the cell has ended.
func (r *Relay) copyInput() {
	buffer := make([]byte, 4096)
	for {
		watch, timeout := []unix.PollFd{{Fd: int32(r.wake[0]), Events: unix.POLLIN}, {Fd: -1}}, int(claimPoll.Milliseconds())
		if r.claim() {
			if watch[1] = (unix.PollFd{Fd: int32(r.in), Events: unix.POLLIN}); r.raw {
				timeout = -1
			}
		}
		_, _ = unix.Poll(watch, timeout)
		if watch[0].Revents != 0 || watch[1].Revents&^unix.POLLIN != 0 {
			return
		}
		if watch[1].Revents == 0 || !r.claim() {
			continue
		}
		n, err := unix.Read(r.in, buffer)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		}
		if n == 0 {
			n = copy(buffer, "\x04") // the end of input in ordinary mode, passed on as Ctrl-D
		}
		if err == nil {
			_, err = r.master.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func terminal(f *os.File) int {
	if f == nil || !term.IsTerminal(int(f.Fd())) {
		return -1
	}
	return int(f.Fd())
}

var errGone = errors.New("the terminal has gone")

// writer writes to a descriptor that it does not own, blocking or not.
type writer int

func (w writer) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		switch n, err := unix.Write(int(w), p[done:]); {
		case err == nil:
			done += n
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(w), Events: unix.POLLOUT}}, -1)
		default:
			return done, errGone
		}
	}
	return len(p), nil
}
