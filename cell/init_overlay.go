package cell

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/changes"
)

// mountOverlay shows lower at a path, with writes going to layer. Older kernels
// take layers only by path, so both are attached for a moment.
func (in *cellInit) mountOverlay(m mount, lower, layer int) error {
	const lowerAt, layerAt = ownDir + "/.lower", ownDir + "/.layer"
	if err := errors.Join(attach(lower, lowerAt), attach(layer, layerAt)); err != nil {
		return err
	}
	// Volatile, or unmounting would wait for the whole disk to be synced.
	tree, err := newFilesystem("overlay", "userxattr", "volatile", "lowerdir="+lowerAt,
		"upperdir="+filepath.Join(layerAt, changes.UpperDir), "workdir="+filepath.Join(layerAt, changes.WorkDir))
	if err != nil {
		return fmt.Errorf("overlayfs refuses it (%s); keep Gatehouse's state on ext4, XFS or Btrfs, and have no mounts inside the folder", err.Error())
	}
	defer unix.Close(tree)
	return errors.Join(unix.Unmount(lowerAt, unix.MNT_DETACH), unix.Unmount(layerAt, unix.MNT_DETACH), in.mountTree(m, tree))
}

// interceptRenames makes renaming a folder work under copy-on-write. Without
// root, overlayfs answers EXDEV for a folder that the lower layer has, which mv
// copes with and git does not. So each rename first waits for the init to
// rebuild such a folder in the upper layer.
//
// This permits nothing: the call then goes on and meets all its usual checks,
// so it does not matter if the task changes the path in between.
func (in *cellInit) interceptRenames() error {
	if !in.task.Layered {
		return nil
	}
	calls := append(archRename(), unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2)
	listener, err := loadFilter([]rule{{calls, verdict(unix.SECCOMP_RET_USER_NOTIF)}},
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err == nil {
		go serveRenames(listener)
	}
	return err
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id      uint64
	pid, _  uint32
	call, _ uint32
	_       uint64
	args    [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id       uint64
	_        int64
	_, flags uint32
}

func serveRenames(listener int) {
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, -1); ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var n notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno != 0 {
			continue // the caller has gone
		}
		if parent, name, err := n.source(); err == nil {
			_ = raise(parent, name) // the call then fails by itself
			_ = unix.Close(parent)
		}
		r := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
	}
}

// source opens the folder that holds what is to be renamed, if that is in an overlay.
func (n *notification) source() (parent int, name string, err error) {
	from, address := int32(unix.AT_FDCWD), n.args[0]
	if n.call == unix.SYS_RENAMEAT || n.call == unix.SYS_RENAMEAT2 {
		from, address = int32(n.args[0]), n.args[1]
	}
	buffer := make([]byte, unix.PathMax)
	local := unix.Iovec{Base: &buffer[0], Len: unix.PathMax}
	if _, err := unix.ProcessVMReadv(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: unix.PathMax}}, 0); err != nil {
		return -1, "", err
	}
	path, _, _ := bytes.Cut(buffer, []byte{0})
	dir, name := filepath.Split(string(bytes.TrimRight(path, "/")))
	if from == unix.AT_FDCWD && !filepath.IsAbs(dir) {
		dir = fmt.Sprintf("/proc/%d/cwd/%s", n.pid, dir)
	} else if !filepath.IsAbs(dir) {
		dir = fmt.Sprintf("/proc/%d/fd/%d/%s", n.pid, from, dir)
	}
	if parent, err = unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return -1, "", err
	}
	var fs unix.Statfs_t
	var st unix.Stat_t
	if unix.Fstatfs(parent, &fs) != nil || fs.Type != unix.OVERLAYFS_SUPER_MAGIC ||
		unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		_ = unix.Close(parent)
		return -1, "", unix.ENOTDIR
	}
	return parent, name, nil
}

// raise replaces a folder by an equal one that lies wholly in the upper layer.
func raise(parent int, name string) error {
	temporary := ".gatehouse-" + rand.Text()
	if err := move(parent, name, parent, temporary); err != nil {
		return err
	}
	return unix.Renameat(parent, temporary, parent, name)
}

// move renames, entry by entry where overlayfs will not. If it fails, as it
// does at a hidden file, it puts back what it has moved.
func move(fromDir int, from string, toDir int, to string) error {
	if err := unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE); !errors.Is(err, unix.EXDEV) {
		return err
	}
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	old, err := unix.Openat(fromDir, from, flags, 0)
	if err != nil {
		return err
	}
	listing := os.NewFile(uintptr(old), from)
	defer listing.Close()
	names, err := listing.Readdirnames(-1)
	var st unix.Stat_t
	if err := errors.Join(err, unix.Fstat(old, &st), unix.Mkdirat(toDir, to, 0o700)); err != nil {
		return err
	}
	fresh, err := unix.Openat(toDir, to, flags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fresh)
	for i, name := range names {
		if err := move(old, name, fresh, name); err != nil {
			for _, moved := range names[:i] {
				_ = unix.Renameat(fresh, moved, old, moved)
			}
			return errors.Join(err, unix.Unlinkat(toDir, to, unix.AT_REMOVEDIR))
		}
	}
	return errors.Join(unix.Fchmod(fresh, st.Mode&0o777), unix.Unlinkat(fromDir, from, unix.AT_REMOVEDIR))
}
