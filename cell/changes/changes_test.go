package changes

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestALockEndsThoughAChildStillHasItsDescriptor(t *testing.T) {
	s := &Set{dir: t.TempDir()}
	for range 2 {
		lock, err := s.lock(unix.LOCK_EX)
		if err != nil {
			t.Fatal(err)
		}
		inherited, err := unix.Dup(int(lock.Fd()))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Close(inherited) })
		unlock(lock)
	}
}
