package cell

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A source names a file or folder to be shown in a cell.
type source struct {
	Path     string // has no symbolic links, and fails if it has gained one
	Writable bool
	AllUsers bool // a Rootfs: its files keep their several owners
}

// A view turns paths into detached mounts.
type view interface {
	clone([]source) ([]int, error)
	close()
}

// cloneTree copies the mounts at and below a path of the calling process.
func cloneTree(s source, recursive uint) (int, error) {
	at, err := openExact(s.Path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(at)
	if s.Writable && isReadOnly(at) {
		return -1, unix.EROFS
	}
	return cloneAt(at, s.Writable, recursive)
}

func cloneAt(at int, writable bool, recursive uint) (int, error) {
	tree, err := unix.OpenTree(at, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|recursive)
	if err != nil {
		return -1, err
	}
	// Private, or what a cell mounts on this tree would appear on the host.
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if !writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		_ = unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

// openExact opens a path that leads through no symbolic link. It may end in one.
func openExact(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

func isReadOnly(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) != nil || fs.Flags&unix.ST_RDONLY != 0
}

func cloneEach(sources []source, clone func(source) (int, error)) ([]int, error) {
	if len(sources) > maxRights {
		return nil, errTooManyGrants
	}
	var trees []int
	for _, s := range sources {
		tree, err := clone(s)
		if err != nil {
			closeAll(trees)
			return nil, fmt.Errorf("cannot grant %q: %w", s.Path, err)
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// rootView is the host as a root broker sees it. Its mounts are id-mapped, so
// that the unprivileged cell acts on each folder as that folder's owner.
type rootView struct {
	host *Host
	mu   sync.Mutex
	maps map[owner]*os.File
}

type owner struct{ uid, gid, count int }

func (v *rootView) clone(sources []source) ([]int, error) {
	return cloneEach(sources, func(s source) (int, error) {
		tree, err := v.mapped(s, unix.AT_RECURSIVE)
		if !cannotMap(err) {
			return tree, err
		}
		if !s.Writable {
			return cloneTree(s, unix.AT_RECURSIVE) // shows what anyone may read
		}
		if tree, err = v.mapped(s, 0); cannotMap(err) {
			err = fmt.Errorf("its file system cannot be id-mapped (%w); use a folder on ext4, XFS, Btrfs or tmpfs, or run Gatehouse as an ordinary user", err)
		}
		return tree, err
	})
}

func cannotMap(err error) bool { return errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) }

func (v *rootView) mapped(s source, recursive uint) (int, error) {
	tree, err := cloneTree(s, recursive)
	if err != nil {
		return -1, err
	}
	if err := v.mapOwner(tree, s.AllUsers); err != nil {
		_ = unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

func (v *rootView) mapOwner(tree int, allUsers bool) error {
	var st unix.Stat_t
	if err := unix.Fstat(tree, &st); err != nil {
		return err
	}
	o := owner{int(st.Uid), int(st.Gid), 1}
	if allUsers && st.Uid == 0 {
		o = owner{0, 0, v.host.id.ids}
	}
	ns, err := v.namespace(o)
	if err != nil {
		return err
	}
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(ns.Fd())})
}

// namespace returns a user namespace that describes the mapping. Only a
// process can make one, so an init is started for it and dismissed.
func (v *rootView) namespace(o owner) (*os.File, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if ns := v.maps[o]; ns != nil {
		return ns, nil
	}
	p, err := launch(v.host.program.exec, v.host.id.mapping(o.uid, o.gid, o.count))
	if err != nil {
		return nil, explainLaunch(err)
	}
	defer p.stop()
	ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", p.os.Pid))
	if err == nil {
		v.maps[o] = ns
	}
	return ns, err
}

func (v *rootView) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, ns := range v.maps {
		_ = ns.Close()
	}
	clear(v.maps)
}

// userView is the host as an ordinary user sees it. Such a user may copy
// mounts only in a mount namespace of its own, which an init holds for it.
type userView struct {
	host   *Host
	mu     sync.Mutex
	helper *process
}

func (v *userView) clone(sources []source) ([]int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.helper != nil {
		trees, err := v.helper.call(request{Clone: sources})
		if err == nil && sameFiles(sources, trees) {
			return trees, nil
		}
		// The helper has died, or missed a mount that the host has gained since.
		closeAll(trees)
		v.helper.stop()
	}
	id := v.host.id
	attr := id.mapping(id.uid, id.gid, 1)
	attr.Cloneflags = unix.CLONE_NEWNS
	var err error
	if v.helper, err = launch(v.host.program.exec, attr); err != nil {
		return nil, explainLaunch(err)
	}
	trees, err := v.helper.call(request{Clone: sources})
	if errors.Is(err, unix.EPERM) {
		err = explainLaunch(err)
	}
	return trees, err
}

func sameFiles(sources []source, trees []int) bool {
	for i, s := range sources {
		var ours, theirs unix.Stat_t
		if unix.Lstat(s.Path, &ours) != nil || unix.Fstat(trees[i], &theirs) != nil ||
			ours.Dev != theirs.Dev || ours.Ino != theirs.Ino {
			return false
		}
	}
	return true
}

func (v *userView) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.helper != nil {
		v.helper.stop()
	}
}
