package cell

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/internal/paths"
)

// shield stands in for the streams that are files which the task may not change
// by their paths. A descriptor is on the caller's mount, where nothing covers
// the file, and Landlock has no say over its mode, times and attributes.
func (c *Cell) shield(s *streams) (err error) {
	p := c.plan
	if c.parent != nil {
		// Its files are the session's own. What the broker wrote to one would escape the session's limits and marks.
		if slices.ContainsFunc(s.outputs(), p.coversStream) {
			return errors.New("a sub-task cannot write its output to a file that is hidden or read-only for it; put cat in between")
		}
		s.pipeInput = !s.isTerminal[0] && p.coversStream(s.fds[0])
		return nil
	}
	if !s.isTerminal[0] && p.withholdsStream(s.fds[0]) {
		c.spools.input, err = reopenInput(c.host.view, s.fds[0])
		s.pipeInput = err != nil // which shields any file, but cannot seek
	}
	// A root broker's cell cannot open /dev/stdout otherwise, but a disk limit is exact only for the command's own writes.
	if c.host.id.root && c.limits.Disk == 0 || slices.ContainsFunc(s.outputs(), p.withholdsStream) {
		c.spools.outputs, err = s.spoolFiles(c.limits.Disk)
		return err
	}
	return nil
}

// withholdsStream reports whether a stream is a file that no grant lets the task change.
func (p *plan) withholdsStream(fd int) bool {
	path, isFile := fileBehind(fd)
	return isFile && (!p.writes(path) || p.spec.CopyOnWrite || p.coversStream(fd))
}

// coversStream reports whether a stream is a file that only a mount keeps from
// the task. /dev/stdin and its kin open it anew on the caller's mount, where
// Landlock allows all that it does for a writable folder above it.
func (p *plan) coversStream(fd int) bool {
	path, isFile := fileBehind(fd)
	if !slices.ContainsFunc(p.grants, func(g source) bool { return g.Writable && paths.Within(path, g.Path) }) {
		return isFile && path == ""
	}
	deepest, _ := p.grantOf(path)
	return !deepest.Writable || slices.ContainsFunc(p.mounts, func(m mount) bool { return m.guards() && paths.Within(path, m.Path) })
}

// fileBehind reports whether a stream is a file that has not been removed.
// Its path is "" if that is too long to tell.
func fileBehind(fd int) (path string, isFile bool) {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Nlink == 0 {
		return "", false
	}
	path, _ = os.Readlink(linkTo(fd))
	return path, true
}

func linkTo(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// A reopened input is the caller's file, on a read-only mount of its own.
type reopened struct {
	callers, tasks int
	start          int64
}

// reopenInput puts such a descriptor in the place of fd.
func reopenInput(v view, fd int) (*reopened, error) {
	tasks, err := openReadOnly(v, fd)
	if err != nil {
		return nil, err
	}
	r := &reopened{tasks: tasks, callers: -1}
	err = inOrder(
		func() (err error) { r.callers, err = duplicateFD(fd); return err },
		func() (err error) { r.start, err = unix.Seek(fd, 0, io.SeekCurrent); return err },
		func() error { _, err := unix.Seek(tasks, r.start, io.SeekStart); return err },
		func() error { return unix.Dup3(tasks, fd, unix.O_CLOEXEC) },
	)
	if err != nil {
		closeAll([]int{r.callers, r.tasks})
		return nil, err
	}
	return r, nil
}

func openReadOnly(v view, fd int) (int, error) {
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || flags&(unix.O_PATH|unix.O_WRONLY) != 0 {
		return -1, unix.EBADF // the caller cannot read it
	}
	path, _ := fileBehind(fd)
	trees, err := v.clone([]source{{Path: path}})
	if err != nil {
		return -1, err
	}
	defer closeAll(trees)
	if !sameFile(trees[0], fd) {
		return -1, unix.ESTALE
	}
	return unix.Open(linkTo(trees[0]), unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// finish moves the caller's offset on by what the task has read, as if they had shared it.
func (r *reopened) finish() {
	if r == nil {
		return
	}
	if end, err := unix.Seek(r.tasks, 0, io.SeekCurrent); err == nil {
		_, _ = unix.Seek(r.callers, end-r.start, io.SeekCurrent) // it fails only if another reader has gone back
	}
	closeAll([]int{r.callers, r.tasks})
}
