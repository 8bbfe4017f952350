package survey

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func query() Query {
	return Query{Notable: func(name string, _ uint8) bool { return name == "n0" }, Skip: func(ID) bool { return false }}
}

func open(t *testing.T) *os.File {
	root, err := os.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestALaterLookAgreesWithAFreshWalk(t *testing.T) {
	root, random := open(t), rand.New(rand.NewPCG(3, 4))
	path := func() string {
		path := root.Name()
		for range 1 + random.IntN(3) {
			path += fmt.Sprint("/n", random.IntN(1+random.IntN(40)))
		}
		return path
	}
	var cache Cache
	for round := range 40 {
		for range 10 { // many of these fail, which is as good a test
			_ = os.MkdirAll(path(), 0o755)
			_ = os.WriteFile(path(), nil, 0o644)
			_ = os.Rename(path(), path())
			_ = os.Remove(path())
			_ = os.Symlink("nowhere", path())
		}
		if round%2 == 0 {
			time.Sleep(25 * time.Millisecond) // so that this look can be built on
		}
		var got, want []string
		cache.Look("key", int(root.Fd()), query()).Visit(root.Name(), func(dir string, f *Folder) {
			for _, e := range f.Notable {
				got = append(got, dir+"/"+e.Name)
			}
		})
		_ = filepath.WalkDir(root.Name(), func(path string, e fs.DirEntry, _ error) error {
			if e.Name() == "n0" {
				want = append(want, path)
			}
			return nil
		})
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("round %d: got %v, want %v", round, got, want)
		}
	}
}

func TestAnUnchangedTreeIsNotReadAgain(t *testing.T) {
	root := open(t)
	if err := os.MkdirAll(root.Name()+"/a/n0", 0o755); err != nil {
		t.Fatal(err)
	}
	for first := Look(int(root.Fd()), nil, query()); ; first = Look(int(root.Fd()), nil, query()) {
		settled := true
		first.Each(func(f *Folder) { settled = settled && f.settled })
		if settled {
			if Look(int(root.Fd()), first, query()) != first {
				t.Error("the second look made a new result")
			}
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestATreeThatIsTooDeepIsUnread(t *testing.T) {
	root := open(t)
	if err := os.MkdirAll(root.Name()+strings.Repeat("/d", maxDepth+1), 0o755); err != nil {
		t.Fatal(err)
	}
	unread := 0
	Look(int(root.Fd()), nil, query()).Each(func(f *Folder) {
		if f.Unread {
			unread++
		}
	})
	if unread != 1 {
		t.Errorf("%d folders are unread, want the one at the limit", unread)
	}
}
