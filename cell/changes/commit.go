package changes

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// ErrConflict is wrapped by the error of a commit that would overwrite the owner's edits.
var ErrConflict = errors.New("changed on the host since the task started")

// Commit applies the set to the owner's folders, removes it, and returns what
// it changed. Unless force is set, one conflict stops it before it has changed
// anything; the changes are returned then too.
//
// Each file is replaced in one step, and the set is removed last.
func (s *Set) Commit(force bool) (changes []Change, err error) {
	err = s.inspect(unix.LOCK_EX, func(found []Change) error {
		changes = found
		if i := slices.IndexFunc(found, func(c Change) bool { return c.Conflict }); i >= 0 && !force {
			return fmt.Errorf("nothing was committed, because %q was %w; compare with: gatehouse changes diff %s", found[i].Path, ErrConflict, s.ID)
		}
		if err := s.apply(found); err != nil {
			return fmt.Errorf("the commit stopped part of the way (%w); put that right and commit again", err)
		}
		return s.remove()
	})
	return changes, err
}

func (s *Set) apply(changes []Change) error {
	if err := s.removeLeftovers(changes); err != nil {
		return err
	}
	for _, c := range changes {
		if err := c.apply(); err != nil {
			return err
		}
	}
	// Folders get their modes last, since a read-only one could not be filled.
	var layers []*layer
	for _, c := range slices.Backward(changes) {
		if c.new != nil && c.new.IsDir() {
			if err := c.layer.host.Chmod(c.name, c.new.Mode().Perm()); err != nil {
				return err
			}
		}
		layers = append(layers, c.layer)
	}
	for _, l := range slices.Compact(layers) {
		if err := l.sync(); err != nil {
			return err
		}
	}
	return nil
}

// sync makes the commit durable before its only other copy is removed.
func (l *layer) sync() error {
	f, err := l.host.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}

// temporaryName is the same for every file, so that a later run can find one that was left.
func (s *Set) temporaryName() string { return ".gatehouse-" + s.ID }

func (c Change) temporary() string { return path.Join(path.Dir(c.name), c.layer.set.temporaryName()) }

func (s *Set) removeLeftovers(changes []Change) error {
	seen := map[string]bool{}
	for _, c := range changes {
		if seen[path.Dir(c.Path)] {
			continue
		}
		seen[path.Dir(c.Path)] = true
		if left, _ := c.layer.host.lstat(c.temporary()); left != nil {
			if err := c.layer.host.Remove(c.temporary()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Change) apply() error {
	host := c.layer.host
	switch {
	case c.Kind == Skipped, c.Kind == Modified && c.Folder:
		return nil
	case c.Kind == Deleted:
		return host.Remove(c.name)
	case c.Folder:
		return errors.Join(host.Mkdir(c.name, 0o700), c.giveToOwner(c.name))
	}
	write := c.writeLink
	if c.new.Mode().IsRegular() {
		write = c.writeFile
	}
	if err := write(); err != nil {
		return err
	}
	if err := c.giveToOwner(c.temporary()); err != nil {
		return err
	}
	return host.Rename(c.temporary(), c.name)
}

// giveToOwner matters when root commits to a user's folder.
func (c Change) giveToOwner(name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return c.layer.host.Lchown(name, int(stat(c.new).Uid), int(stat(c.new).Gid))
}

func (c Change) writeLink() error {
	target, err := c.layer.upper.Readlink(c.name)
	if err != nil {
		return err
	}
	return c.layer.host.Symlink(target, c.temporary())
}

func (c Change) writeFile() error {
	in, err := c.layer.upper.open(c.name)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := c.layer.host.OpenFile(c.temporary(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(copyData(out, in, c.layer.buffers[0][:]), out.Truncate(c.new.Size()), out.Chmod(c.new.Mode().Perm()), out.Close(),
		c.layer.host.Chtimes(c.temporary(), c.new.ModTime(), c.new.ModTime()))
}

// copyData leaves holes as holes, or a sparse file would fill the disk.
func copyData(out, in *os.File, buffer []byte) error {
	for end := int64(0); ; {
		start, err := in.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		}
		if err == nil {
			end, err = in.Seek(start, unix.SEEK_HOLE)
		}
		if err == nil {
			_, err = io.CopyBuffer(io.NewOffsetWriter(out, start), io.NewSectionReader(in, start, end-start), buffer)
		}
		if err != nil {
			return err
		}
	}
}
