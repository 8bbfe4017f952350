package broker

import (
	"context"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// drainTime bounds how long a slow server can hold up the end of a task.
const drainTime = 5 * time.Second

// drain waits until what an ended cell wrote to plain TCP is relayed, since a
// program may connect, write and exit. Each piece is judged as any other.
func (n *network) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	for _, listener := range n.seal() {
		if err := waitWhile(ctx, func() bool { return hasQueue(listener) }); err != nil {
			return err
		}
		_ = listener.Close()
	}
	n.accepting.Wait() // so that the gate knows of the last connection
	return waitWhile(ctx, n.gate.Sending)
}

func waitWhile(ctx context.Context, busy func() bool) error {
	for busy() {
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// hasQueue reports whether a connection waits to be accepted.
func hasQueue(listener net.Listener) (waits bool) {
	if raw, err := listener.(syscall.Conn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed listener has no queue
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			waits = ready > 0 || err == unix.EINTR
		})
	}
	return waits
}
