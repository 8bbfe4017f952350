package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gatehouse/gatehouse/cell/internal/guard"
)

// A layer is an upper layer and the owner's folder under it.
type layer struct {
	set         *Set
	folder      string
	upper, host *tree
	changes     []Change
	buffers     [2][32 << 10]byte
}

func (s *Set) compare(use func([]Change) error) error {
	var changes []Change
	for i, folder := range s.record.Folders {
		l := &layer{set: s, folder: folder}
		var err error
		if l.host, err = openTree(folder); err != nil {
			return s.lostFolder(folder)
		}
		defer l.host.close()
		if info, err := l.host.Stat("."); err != nil || stat(info).Ino != s.record.Inodes[i] {
			return s.lostFolder(folder)
		}
		upper := filepath.Join(s.layerDir(i), UpperDir)
		_ = os.Chmod(upper, 0o700) // openTree reports what matters
		if l.upper, err = openTree(upper); err != nil {
			return err
		}
		defer l.upper.close()
		if err := l.compareFolder(".", true, false); err != nil {
			return fmt.Errorf("cannot compare the changes %s with %q: %w", s.ID, folder, err)
		}
		changes = append(changes, l.changes...)
	}
	return use(changes)
}

func (s *Set) lostFolder(folder string) error {
	return fmt.Errorf("%q has been moved or replaced since the task ran; put it back, or run: gatehouse changes abort %s", folder, s.ID)
}

// compareFolder goes through a folder of the layer. onHost says that the owner
// has a folder there too, and opaque that the layer's replaces it whole.
func (l *layer) compareFolder(dir string, onHost, opaque bool) error {
	names, marked, err := l.upper.list(dir)
	if err != nil {
		return err
	}
	if opaque = opaque || marked; opaque && onHost {
		theirs, _, err := l.host.list(dir)
		if err != nil {
			return err
		}
		names = append(names, theirs...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == l.set.temporaryName() {
			continue
		}
		if err := l.compareEntry(path.Join(dir, name), onHost, opaque); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) compareEntry(name string, onHost, opaque bool) (err error) {
	var old fs.FileInfo
	if onHost {
		if old, err = l.host.lstat(name); err != nil {
			return err
		}
	}
	now, err := l.written(name)
	if err != nil {
		return err
	}
	l.set.compared = append(l.set.compared, path.Join(l.folder, name))
	if now != nil && now.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		l.note(name, Skipped, nil, now)
		return nil
	}
	if old != nil && (now == nil || now.IsDir() != old.IsDir()) {
		if err := l.delete(name, old); err != nil {
			return err
		}
		old = nil
	}
	switch {
	case now == nil:
		return nil
	case old == nil:
		l.note(name, Added, nil, now)
	case now.IsDir() && l.set.record.Passed[path.Join(l.folder, name)]: // another mode is the owner's doing
	case !l.same(name, old, now):
		l.note(name, Modified, old, now)
	case now.IsDir():
		l.set.passed = append(l.set.passed, path.Join(l.folder, name))
	}
	if now.IsDir() {
		return l.compareFolder(name, old != nil, opaque)
	}
	return nil
}

// written describes an entry of the layer, or returns nil if it is missing or
// marks a deletion. What the cell made unreadable is made readable.
func (l *layer) written(name string) (fs.FileInfo, error) {
	info, err := l.upper.lstat(name)
	if info == nil || info.Mode()&fs.ModeCharDevice != 0 {
		return nil, err
	}
	need := fs.FileMode(0o400)
	if info.IsDir() {
		need = 0o500
	}
	if info.Mode()&need == need {
		return info, nil
	}
	if err := l.upper.Chmod(name, info.Mode().Perm()|need); err != nil {
		return nil, err
	}
	return l.upper.Lstat(name)
}

// delete lists a folder's content file by file, so that each is checked for a conflict.
func (l *layer) delete(name string, old fs.FileInfo) error {
	if old.IsDir() {
		names, _, err := l.host.list(name)
		if err != nil {
			return err
		}
		for _, child := range names {
			child = path.Join(name, child)
			info, err := l.host.lstat(child)
			if info != nil {
				err = l.delete(child, info)
			}
			if err != nil {
				return err
			}
		}
	}
	l.set.compared = append(l.set.compared, path.Join(l.folder, name))
	l.note(name, Deleted, old, nil)
	return nil
}

func (l *layer) note(name string, kind Kind, old, now fs.FileInfo) {
	c := Change{Path: path.Join(l.folder, name), Kind: kind, layer: l, name: name, old: old, new: now}
	c.Folder = old != nil && old.IsDir() || now != nil && now.IsDir()
	c.Conflict = l.conflicts(c)
	if (kind == Added || kind == Modified) && !c.Folder && !strings.HasSuffix(name, ".sample") {
		c.HostRuns = guard.HostRuns(c.Path, l.exists)
	}
	l.changes = append(l.changes, c)
}

// conflicts reports whether a change would undo what the owner has done since the cell started.
func (l *layer) conflicts(c Change) bool {
	had := l.set.record.Had
	wasFolder, existed := had[c.Path]
	switch {
	case c.Kind == Added && had == nil:
		return l.mayHaveLost(c.name)
	case c.Kind == Added:
		return existed && wasFolder == c.Folder
	case c.Kind == Skipped, c.Folder:
		return false
	}
	// A file keeps its ctime when a folder above it is moved into place.
	return l.changedSinceStart(c.old) || had != nil && !existed
}

// mayHaveLost reports whether the nearest of the owner's folders above a name has changed.
func (l *layer) mayHaveLost(name string) bool {
	for name != "." {
		name = path.Dir(name)
		if info, _ := l.host.lstat(name); info != nil {
			return l.changedSinceStart(info)
		}
	}
	return true
}

func (l *layer) changedSinceStart(info fs.FileInfo) bool {
	return time.Unix(stat(info).Ctim.Unix()).After(l.set.record.Started)
}

// exists reports whether either side has something at an absolute path.
func (l *layer) exists(file string) bool {
	name, inside := strings.CutPrefix(file, l.folder+"/")
	if !inside {
		_, err := os.Lstat(file)
		return err == nil
	}
	ours, _ := l.upper.lstat(name)
	theirs, _ := l.host.lstat(name)
	return ours != nil || theirs != nil
}

func (l *layer) same(name string, old, now fs.FileInfo) bool {
	switch {
	case old.Mode().Type() != now.Mode().Type() || old.Mode().Perm() != now.Mode().Perm():
		return false
	case now.IsDir():
		return true
	case old.Size() != now.Size():
		return false
	case now.Mode().IsRegular():
		return l.sameContent(name)
	}
	theirs, err := l.host.Readlink(name)
	ours, _ := l.upper.Readlink(name)
	return err == nil && theirs == ours
}

func (l *layer) sameContent(name string) bool {
	theirs, err := l.host.open(name)
	if err != nil {
		return false
	}
	defer theirs.Close()
	ours, err := l.upper.open(name)
	if err != nil {
		return false
	}
	defer ours.Close()
	a, b := &l.buffers[0], &l.buffers[1]
	for {
		n, errA := io.ReadFull(theirs, a[:])
		m, errB := io.ReadFull(ours, b[:])
		if !bytes.Equal(a[:n], b[:m]) || errA != nil || errB != nil {
			return bytes.Equal(a[:n], b[:m]) && atEnd(errA) && atEnd(errB)
		}
	}
}

func atEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
