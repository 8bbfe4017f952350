package cell

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

var errOverLimit = errors.New("it is larger than the disk limit")

// A spool is a pipe that stands in for an output file. Copying to the caller's
// own descriptor keeps the offset that the caller's other writers share.
type spool struct {
	file, pipe *os.File
	room       int64
	copied     chan error
}

// spools are all that stands in for the caller's files.
type spools struct {
	input   *reopened
	outputs []*spool
}

// spoolFiles replaces the outputs that are files. Each takes up to limit bytes,
// unless that is 0. It returns the spools that it made even if it fails.
func (s *streams) spoolFiles(limit int64) (made []*spool, err error) {
	var last unix.Stat_t
	outputs := s.outputs()
	for i, fd := range outputs {
		var st unix.Stat_t
		// Root's writes, unlike the cell's, would leave a set-id bit in place.
		if unix.Fstat(fd, &st) != nil || st.Mode&(unix.S_IFMT|unix.S_ISUID|unix.S_ISGID) != unix.S_IFREG {
			continue
		}
		if st.Dev == last.Dev && st.Ino == last.Ino { // one pipe for both keeps their order
			return made, unix.Dup3(outputs[i-1], fd, unix.O_CLOEXEC)
		}
		sp, err := newSpool(fd, cmp.Or(limit, math.MaxInt64))
		if err != nil {
			return made, err
		}
		made, last = append(made, sp), st
	}
	return made, nil
}

// newSpool puts a pipe in the place of fd.
func newSpool(fd int, room int64) (*spool, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	defer unix.Close(ends[1])
	file, err := duplicateFD(fd)
	if err = errors.Join(err, admit(ends[1]), unix.SetNonblock(ends[0], true), unix.Dup3(ends[1], fd, unix.O_CLOEXEC)); err != nil {
		closeAll([]int{ends[0], file})
		return nil, err
	}
	sp := &spool{os.NewFile(uintptr(file), "output"), os.NewFile(uintptr(ends[0]), "spool"), room, make(chan error, 1)}
	go func() { sp.copied <- sp.copy() }()
	return sp, nil
}

func (sp *spool) Write(data []byte) (int, error) {
	n, err := sp.file.Write(data[:min(int64(len(data)), sp.room)])
	if sp.room -= int64(n); err == nil && n < len(data) {
		err = errOverLimit
	}
	return n, err
}

// copy goes on until finish interrupts it, and then takes what the pipe holds.
// Waiting for the pipe's end instead would wait for anyone it was passed to.
func (sp *spool) copy() error {
	defer sp.pipe.Close()
	_, err := io.Copy(sp, sp.pipe)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		var left int
		if left, err = unix.IoctlGetInt(int(sp.pipe.Fd()), unix.TIOCINQ); left > 0 {
			_ = sp.pipe.SetReadDeadline(time.Time{})
			_, err = io.CopyN(sp, sp.pipe, int64(left))
		}
	}
	return cmp.Or(err, sp.file.Close())
}

// finish returns when all that the cell wrote is in the files.
func (s spools) finish() (failed error) {
	s.input.finish()
	for _, sp := range s.outputs {
		_ = sp.pipe.SetReadDeadline(time.Now()) // it may have ended by itself
		if err := <-sp.copied; err != nil {
			failed = fmt.Errorf("the task's output is incomplete (%w); send it somewhere else", err)
		}
	}
	return failed
}
