package control

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const socketName = "broker.sock"

// SocketPath is where the owner's socket lies in a state folder.
func SocketPath(stateDir string) string { return filepath.Join(stateDir, socketName) }

// inFolder names the socket through a descriptor of its folder, since a
// socket's own path may be no longer than 107 bytes.
func inFolder[T any](dir string, use func(*net.UnixAddr) (T, error)) (none T, err error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return none, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", fd, socketName)})
}

// Listen opens the owner's socket. The caller holds the broker's lock.
func Listen(stateDir string) (*net.UnixListener, error) {
	if err := os.Remove(SocketPath(stateDir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := inFolder(stateDir, func(addr *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", addr) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(SocketPath(stateDir), 0o600)
}

// Dial connects to the owner's socket.
func Dial(stateDir string) (*Conn, error) { return inFolder(stateDir, dial) }

// DialCell connects to the socket that a cell has for its sub-tasks.
func DialCell(name string) (*Conn, error) { return dial(&net.UnixAddr{Net: "unix", Name: name}) }

func dial(addr *net.UnixAddr) (*Conn, error) {
	socket, err := net.DialUnix("unix", nil, addr)
	if err != nil {
		return nil, err
	}
	return newConn(socket, math.MaxInt64), nil
}

// CheckOwner refuses a peer that is not the broker's own user in the broker's
// own user namespace. Every cell, of any broker, has another.
func CheckOwner(socket *net.UnixConn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	if controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }); controlErr != nil {
		return controlErr
	}
	if err != nil || int(peer.Uid) != os.Geteuid() {
		return errors.New("this broker belongs to another user; run the command as that user")
	}
	own, ownErr := os.Stat("/proc/self/ns/user")
	theirs, err := os.Stat(fmt.Sprintf("/proc/%d/ns/user", peer.Pid))
	if err != nil || ownErr != nil || !os.SameFile(own, theirs) {
		return errors.New("only the owner may do this, and never from inside a cell or a container; use a terminal on the host")
	}
	return nil
}
