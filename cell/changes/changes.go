// Package changes reviews and applies what copy-on-write cells wrote.
//
// A set of changes is the upper layers of a cell's overlays. What it changes
// is worked out afresh each time, by comparing the layers with the owner's
// folders. A file that is already as the cell left it is therefore no change,
// and a commit that was cut short is finished by running it again.
//
// The layers are hostile input: links in them are never followed, and only
// regular files are opened.
package changes

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The folders of a layer, as overlayfs needs them.
const (
	UpperDir = "upper"
	WorkDir  = "work"
)

const (
	setsDir    = "changes"
	recordFile = "record"
	idPrefix   = "chg_"
	goneSuffix = ".gone"
)

// A Set is what one cell left.
type Set struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Command []string  `json:"command"`
	Folders []string  `json:"folders"`

	dir    string
	record record
	// Comparing finds these, for record.Passed and record.Had.
	passed, compared []string
}

// record is a Set as it is stored.
type record struct {
	Started          time.Time
	Command, Folders []string
	Inodes           []uint64 // of Folders
	// Had are the paths that the owner had when the cell started, of those that
	// the layers bear on, and whether each was a folder. It is nil if the broker died.
	Had map[string]bool
	// Passed are the folders that were as the owner's then, and are in a layer only for what they hold.
	Passed map[string]bool
}

// A Kind says what happens to a path.
type Kind string

// The kinds of change.
const (
	Added    Kind = "added"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
	// Skipped is a FIFO or a socket, which a commit leaves out.
	Skipped Kind = "skipped"
)

// A Change is one difference between a layer and the owner's folder.
type Change struct {
	Path   string `json:"path"`
	Kind   Kind   `json:"kind"`
	Folder bool   `json:"folder,omitempty"`
	// HostRuns marks a file that the host would act on by itself.
	HostRuns bool `json:"host_runs,omitempty"`
	// Conflict marks a file that the owner has changed too, since the cell started.
	Conflict bool `json:"conflict,omitempty"`

	layer    *layer
	name     string      // within the layer
	old, new fs.FileInfo // nil where there is none
}

// List returns the sets of cells that have ended, oldest first. stateDir is
// the StateDir of the cells' Host, which need not be running.
func List(stateDir string) ([]*Set, error) {
	entries, err := os.ReadDir(filepath.Join(stateDir, setsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var sets []*Set
	for _, e := range entries {
		if s, err := Open(stateDir, e.Name()); err == nil {
			if lock, err := s.lock(unix.LOCK_SH); err == nil {
				sets = append(sets, s)
				unlock(lock)
			}
		}
	}
	slices.SortFunc(sets, func(a, b *Set) int { return a.Started.Compare(b.Started) })
	return sets, nil
}

// Open returns one set.
func Open(stateDir, id string) (*Set, error) {
	s := &Set{ID: id, dir: filepath.Join(stateDir, setsDir, id)}
	if !strings.HasPrefix(id, idPrefix) || strings.ContainsAny(id, "/.") {
		return nil, s.unknown()
	}
	f, err := os.Open(filepath.Join(s.dir, recordFile))
	if err != nil {
		return nil, s.unknown()
	}
	defer f.Close()
	if err := gob.NewDecoder(f).Decode(&s.record); err != nil {
		return nil, fmt.Errorf("the changes %s are damaged (%w); remove the folder %q", id, err, s.dir)
	}
	s.Started, s.Command, s.Folders = s.record.Started, s.record.Command, s.record.Folders
	return s, nil
}

func (s *Set) unknown() error {
	return fmt.Errorf("there are no changes with the id %q; list them with: gatehouse changes", s.ID)
}

func (s *Set) layerDir(i int) string { return filepath.Join(s.dir, strconv.Itoa(i)) }

// lock keeps others away from a set while its cell runs or a commit does.
func (s *Set) lock(how int) (*os.File, error) {
	f, err := os.Open(s.dir)
	if err != nil {
		return nil, s.unknown()
	}
	if err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("the changes %s are in use; wait for their task or command to end", s.ID)
	}
	return f, nil
}

// unlock does more than close, since a child that is being forked holds the lock too, until it executes.
func unlock(lock *os.File) {
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_UN) // it is open
	_ = lock.Close()
}

// inspect runs use on the set's changes, in an order in which they can be applied.
func (s *Set) inspect(how int, use func([]Change) error) error {
	lock, err := s.lock(how)
	if err != nil {
		return err
	}
	defer unlock(lock)
	return s.compare(use)
}

// Changes lists what a commit would do.
func (s *Set) Changes() (changes []Change, err error) {
	err = s.inspect(unix.LOCK_SH, func(found []Change) error { changes = found; return nil })
	return changes, err
}

// Abort discards the set.
func (s *Set) Abort() error {
	lock, err := s.lock(unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock(lock)
	_ = s.compare(s.removeLeftovers) // the owner's folder may be gone
	return s.remove()
}

// remove renames the set first, since half a layer would read as other changes.
func (s *Set) remove() error {
	if err := os.Rename(s.dir, s.dir+goneSuffix); err != nil {
		return err
	}
	return removeTree(s.dir + goneSuffix)
}

// removeTree removes folders that overlayfs or the cell made unreadable too.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
