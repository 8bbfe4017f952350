package changes

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// A tree is a folder that nothing done through it can leave. An os.Root opens
// every folder on the way to a name, so a tree keeps the last one for reading.
type tree struct {
	*os.Root
	last     *os.Root
	lastName string
}

func openTree(dir string) (*tree, error) {
	root, err := os.OpenRoot(dir)
	return &tree{Root: root}, err
}

func (t *tree) close() {
	t.forget()
	_ = t.Close() // a folder has nothing to flush
}

func (t *tree) forget() {
	if t.last != nil {
		_ = t.last.Close() // a folder has nothing to flush
		t.last = nil
	}
}

// beside returns the folder that holds name, which is good until the next call.
func (t *tree) beside(name string) (folder *os.Root, base string, err error) {
	dir, base := path.Split(name)
	if t.last == nil || dir != t.lastName {
		t.forget()
		// With the dot only a folder is opened, and never a FIFO, which would wait.
		t.last, err = t.OpenRoot(dir + ".")
		t.lastName = dir
	}
	return t.last, base, err
}

// open never waits, should a file have become a FIFO.
func (t *tree) open(name string) (*os.File, error) {
	folder, base, err := t.beside(name)
	if err != nil {
		return nil, err
	}
	return folder.OpenFile(base, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// list returns a folder's names, and whether overlayfs has marked it as opaque.
func (t *tree) list(dir string) (names []string, opaque bool, err error) {
	f, err := t.open(dir)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	var mark [1]byte
	_, _ = unix.Fgetxattr(int(f.Fd()), "user.overlay.opaque", mark[:]) // most folders have none
	names, err = f.Readdirnames(-1)
	slices.Sort(names)
	return names, mark[0] == 'y', err
}

// lstat returns nil for what does not exist.
func (t *tree) lstat(name string) (info fs.FileInfo, err error) {
	folder, base, err := t.beside(name)
	if err == nil {
		info, err = folder.Lstat(base)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}
