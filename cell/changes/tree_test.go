package changes

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestATreeReadsEachNameInItsOwnFolderAndNothingOutside(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "tree")
	if err := errors.Join(os.MkdirAll(dir+"/a/b", 0o700), os.Symlink("..", dir+"/up"), unix.Mkfifo(dir+"/fifo", 0o600),
		os.WriteFile(outside+"/f", nil, 0o600), os.WriteFile(dir+"/f", []byte("1"), 0o600), os.WriteFile(dir+"/a/b/f", []byte("22"), 0o600)); err != nil {
		t.Fatal(err)
	}
	open := descriptors(t)
	files, err := openTree(dir)
	if err != nil {
		t.Fatal(err)
	}
	const missing, refused = -1, -2
	want := map[string]int64{"f": 1, "a/b/f": 2, "a/f": missing, "none/f": missing, "up/f": refused, "fifo/f": refused, "f/f": refused}
	for before := range want {
		for name, size := range want {
			_, _ = files.lstat(before)
			got := int64(missing)
			if info, err := files.lstat(name); err != nil {
				got = refused
			} else if info != nil {
				got = info.Size()
			}
			if got != size {
				t.Errorf("%s after %s: got %d, want %d", name, before, got, size)
			}
		}
	}
	if files.close(); descriptors(t) > open {
		t.Error("folders were left open")
	}
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(open)
}
