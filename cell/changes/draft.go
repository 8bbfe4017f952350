package changes

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/survey"
)

// A Draft is a set whose cell has not ended. Only package cell needs one.
type Draft struct {
	set  *Set
	lock *os.File
	// before are the folders as the cell found them.
	before map[string]*survey.Folder
}

// Begin makes an empty layer for each folder.
func Begin(stateDir string, command, folders []string) (*Draft, error) {
	sets := filepath.Join(stateDir, setsDir)
	entries, _ := os.ReadDir(sets)
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), goneSuffix) {
			_ = removeTree(filepath.Join(sets, e.Name())) // left by a removal that was cut short
		}
	}
	id := idPrefix + strings.ToLower(rand.Text()[:8])
	s := &Set{ID: id, dir: filepath.Join(sets, id), record: record{Started: time.Now(), Command: command, Folders: folders}}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := s.lock(unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(folders) && err == nil; i++ {
		err = s.makeLayer(i)
	}
	if err == nil {
		err = s.save()
	}
	if err != nil {
		return nil, errors.Join(err, s.remove(), lock.Close())
	}
	return &Draft{s, lock, map[string]*survey.Folder{}}, nil
}

// makeLayer gives the layer the folder's owner, and its top the folder's mode.
func (s *Set) makeLayer(i int) error {
	info, err := os.Lstat(s.record.Folders[i])
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%q is a file, and only folders can be copy-on-write; grant its folder", s.record.Folders[i])
	}
	st := info.Sys().(*syscall.Stat_t)
	s.record.Inodes = append(s.record.Inodes, st.Ino)
	for _, name := range []string{"", WorkDir, UpperDir} {
		dir := filepath.Join(s.layerDir(i), name)
		err = errors.Join(err, os.Mkdir(dir, 0o700))
		if os.Geteuid() == 0 {
			err = errors.Join(err, os.Chown(dir, int(st.Uid), int(st.Gid)))
		}
	}
	return errors.Join(err, os.Chmod(filepath.Join(s.layerDir(i), UpperDir), info.Mode().Perm()))
}

func (s *Set) save() error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(s.record); err != nil {
		return err
	}
	file := filepath.Join(s.dir, recordFile)
	if err := os.WriteFile(file+".new", encoded.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Layer returns the folder that holds UpperDir and WorkDir for the i-th folder.
func (d *Draft) Layer(i int) string { return d.set.layerDir(i) }

// Remember notes what a folder holds before the cell starts. A layer does not
// tell a new file from one that replaces a file which the owner has since removed.
func (d *Draft) Remember(folder string, tree *survey.Folder) { d.before[folder] = tree }

// had returns the record's Had for these paths.
func (d *Draft) had(paths []string) map[string]bool {
	had := map[string]bool{}
	for folder, tree := range d.before {
		for _, path := range paths {
			if name, inside := strings.CutPrefix(path, folder+"/"); inside {
				if isFolder, found := tree.Find(name); found {
					had[path] = isFolder
				}
			}
		}
	}
	return had
}

// Finish returns the set's id, or removes the set and returns "" if it changes
// nothing. A nil Draft changes nothing.
func (d *Draft) Finish() (id string, err error) {
	if d == nil {
		return "", nil
	}
	defer unlock(d.lock)
	s := d.set
	id = s.ID
	for i := range s.record.Folders {
		// Overlayfs leaves it unreadable, which would trip up the owner's rm -r.
		_ = removeTree(filepath.Join(s.layerDir(i), WorkDir))
	}
	err = s.compare(func(changes []Change) error {
		if len(changes) == 0 {
			id = ""
			return s.remove()
		}
		s.record.Had, s.record.Passed = d.had(s.compared), map[string]bool{}
		for _, dir := range s.passed {
			s.record.Passed[dir] = true
		}
		return s.save()
	})
	return id, err
}
