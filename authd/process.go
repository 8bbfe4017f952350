package authd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// process is the broker's end of one life of authd.
type process struct {
	cmd  *exec.Cmd
	conn net.Conn
	gone chan struct{} // closed when no more replies can come

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

func spawn() (*process, error) {
	if isAuthd() {
		// Without this a forgotten call would start processes without end.
		return nil, errors.New("this program does not call authd.Main first")
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "authd"), os.NewFile(uintptr(pair[1]), "broker")
	defer func() { _, _ = ours.Close(), theirs.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	// No Pdeathsig: it follows the thread that forked, which Go may end at any
	// time. authd exits when the socket closes instead.
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe", // the running program, even if its file was replaced
		Args:        []string{processName},
		Env:         []string{},
		Dir:         "/",
		Stdin:       theirs,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	p := &process{cmd: cmd, conn: conn, gone: make(chan struct{}), waiting: map[uint64]chan reply{}}
	go p.receive()
	return p, nil
}

func (p *process) receive() {
	for in := json.NewDecoder(p.conn); ; {
		var r reply
		if in.Decode(&r) != nil {
			break
		}
		if waiter := p.forget(r.ID); waiter != nil {
			waiter <- r
		}
	}
	_ = p.conn.Close()
	kill := time.AfterFunc(exitGrace+time.Second, func() { _ = p.cmd.Process.Kill() })
	_ = p.cmd.Wait()
	kill.Stop()
	close(p.gone)
}

func (p *process) forget(id uint64) chan reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiter := p.waiting[id]
	delete(p.waiting, id)
	return waiter
}

func (p *process) call(ctx context.Context, req request) (reply, error) {
	waiter := make(chan reply, 1)
	p.mu.Lock()
	p.lastID++
	req.ID = p.lastID
	p.waiting[req.ID] = waiter
	p.mu.Unlock()
	defer p.forget(req.ID)

	// An authd that hangs is ended, so that the next call gets a new one.
	watchdog := time.AfterFunc(callLimit, func() { _ = p.conn.Close() })
	defer watchdog.Stop()
	// Encode makes one Write, and a connection never interleaves two.
	if err := json.NewEncoder(p.conn).Encode(req); err != nil {
		p.stop()
		return reply{}, ErrStopped
	}
	select {
	case r := <-waiter:
		if r.Err != nil {
			return r, r.Err
		}
		return r, nil
	case <-p.gone:
		return reply{}, ErrStopped
	case <-ctx.Done():
		return reply{}, fmt.Errorf("gave up waiting for the vault: %w", ctx.Err())
	}
}

func (p *process) alive() bool {
	select {
	case <-p.gone:
		return false
	default:
		return true
	}
}

// stop returns once the process has exited and let go of the vault.
func (p *process) stop() {
	_ = p.conn.Close()
	<-p.gone
}
