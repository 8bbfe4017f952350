package authd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const tempSuffix = ".new"

// lockDir keeps two brokers from overwriting each other's changes. It waits as
// long as the authd of a broker that has just died may take to exit.
func lockDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the vault's folder (%w); check its path and owner", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "vault.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the vault (%w); check its folder's owner and mode", err)
	}
	for deadline := time.Now().Add(exitGrace + time.Second); ; time.Sleep(10 * time.Millisecond) {
		if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return lock, nil
		}
		if time.Now().After(deadline) {
			_ = lock.Close()
			return nil, fmt.Errorf("the vault in %s is in use (%w); stop the other broker first", dir, err)
		}
	}
}

// isAbsent is false for a dangling link, such as one to a disk not yet mounted.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// writeFile replaces a file in one step that survives a power cut. The
// temporary name can be fixed, since the caller holds the folder's lock.
func writeFile(path string, data []byte) error {
	temp := path + tempSuffix
	_ = os.Remove(temp) // if this matters, the next line says why
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

// readKeyFile refuses a key that somebody else could have read or replaced.
func readKeyFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the vault's key (%w); restore it, or move the vault away to start an empty one", err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
		return nil, fmt.Errorf("the vault's key %s belongs to another user; run Gatehouse as that user, or chown it", path)
	}
	if info.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("the vault's key %s is open to other users; chmod 600 it, then run `gatehouse secret rotate`", path)
	}
	return io.ReadAll(io.LimitReader(f, maxSize))
}
