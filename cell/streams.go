package cell

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// streams are a Spec's standard streams, sorted into those that the cell gets
// and the terminals that it must not: a process can type into its terminal,
// and go on reading it when the owner answers an approval there.
type streams struct {
	fds        []int
	isTerminal [3]bool
	modes      *unix.Termios
	size       *unix.Winsize
	// pipeInput has the init put a pipe before standard input.
	pipeInput bool
}

func openStreams(spec Spec) (*streams, error) {
	s := &streams{}
	for i, f := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		if err := s.add(i, f); err != nil {
			closeAll(s.fds)
			return nil, fmt.Errorf("standard %s cannot be passed to a cell: %w", [...]string{"input", "output", "error"}[i], err)
		}
	}
	return s, nil
}

func (s *streams) add(i int, f *os.File) error {
	fd, err := duplicate(f)
	if err != nil {
		return err
	}
	modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		s.fds = append(s.fds, fd)
		return admit(fd)
	}
	defer unix.Close(fd)
	s.isTerminal[i], s.modes = true, modes
	s.size, err = unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
	return err
}

// outputs are those of fds that the command writes.
func (s *streams) outputs() []int {
	if s.isTerminal[0] {
		return s.fds
	}
	return s.fds[1:]
}

// duplicate makes a pipe of the broker's own blocking, as programs expect. That
// is the doing of Fd, which leaves a descriptor that came from a caller as it is.
func duplicate(f *os.File) (int, error) {
	if f == nil {
		return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	}
	return duplicateFD(int(f.Fd()))
}

func duplicateFD(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3) }

// admit refuses descriptors that are more than a stream: a folder leads to the
// host's files, and a network socket can be connected anew on the host's network.
func admit(fd int) error {
	var st unix.Stat_t
	var fs unix.Statfs_t
	if err := errors.Join(unix.Fstat(fd, &st), unix.Fstatfs(fd, &fs)); err != nil {
		return err
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG, unix.S_IFCHR:
		return nil
	case unix.S_IFIFO:
		if fs.Type == unix.PIPEFS_MAGIC && os.Geteuid() == 0 {
			// Opening /dev/stdout checks the pipe's mode against the cell's id. The pipe has no other name.
			return unix.Fchmod(fd, 0o666)
		}
		return nil
	case unix.S_IFSOCK:
		peer, _ := unix.Getpeername(fd)
		kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
		if _, local := peer.(*unix.SockaddrUnix); local && kind == unix.SOCK_STREAM {
			return nil
		}
	}
	return errors.New("it is not a file, a pipe or a terminal; put cat in between")
}

// imitate gives the cell's terminal the size and modes of the caller's. Unless
// both input and output are terminals, package tty leaves the caller's to
// echo and translate, until a program takes the cell's out of line mode.
func (s *streams) imitate(master int) error {
	modes := *s.modes
	if !s.isTerminal[0] || !s.isTerminal[1] {
		modes.Lflag = modes.Lflag&^unix.ECHO | unix.ICANON
		modes.Oflag &^= unix.OPOST
	}
	return errors.Join(unix.IoctlSetTermios(master, unix.TCSETS, &modes), unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, s.size))
}
