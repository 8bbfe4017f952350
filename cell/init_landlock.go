package cell

import (
	"errors"
	"io"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Rights over files. No rule gives the right to make devices, or to connect to
// a socket that was bound outside the cell.
const (
	accessRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// accessFile is all that a rule on a single file may hold.
	accessFile = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | accessChange
	// accessChange alters files that exist.
	accessChange = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	accessWrite  = accessRead | accessChange | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
)

// Versions of Landlock, by what they brought.
const (
	landlockRefer    = 2 // without it no file can move between folders
	landlockTruncate = 3
	landlockIoctl    = 5
	landlockScopes   = 6
	landlockSockets  = 9
)

var errNoLandlock = errors.New("this kernel offers no Landlock, or too old a one; boot Linux 5.19 or later with landlock in its lsm= parameter")

// A ruleset repeats the mounts' verdict in Landlock, which also holds for what
// is reached by descriptor or through /proc. It is built from descriptors and
// enforced on one thread, neither of which go-landlock does.
type ruleset struct {
	fd      int
	handled uint64
}

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

func newRuleset(version int) (*ruleset, error) {
	if version < landlockRefer {
		return nil, errNoLandlock
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: accessWrite | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	if version < landlockTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version < landlockIoctl {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if version >= landlockSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	return &ruleset{int(fd), attr.Handled_access_fs}, nil
}

func (r *ruleset) allow(fd int, access uint64) error {
	if !isFolder(fd) {
		access &= accessFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func (r *ruleset) allowSystem(rootfs bool) error {
	rules := map[string]uint64{"/": accessRead, "/dev": accessChange, "/proc": accessChange}
	if rootfs {
		rules["/"] = accessWrite
	}
	for path, access := range rules {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		err = r.allow(fd, access)
		_ = unix.Close(fd)
		if err != nil {
			return err
		}
	}
	return nil
}

// allowStream lets /dev/stdout and its kin be opened, in the direction that the stream already has.
func (r *ruleset) allowStream(fd int) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return
	}
	var access uint64
	if flags&unix.O_ACCMODE != unix.O_WRONLY {
		access |= unix.LANDLOCK_ACCESS_FS_READ_FILE
	}
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		access |= unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	_ = r.allow(fd, access) // pipes and sockets take no rule, and need none
}

// shieldInput puts a pipe before an input file that Landlock would let the task
// change or truncate by way of /dev/stdin. The file's offset stays as it is, so
// that reading ahead takes nothing from the caller's next reader.
func (in *cellInit) shieldInput() error {
	fd := in.streams[0]
	exposed := in.task.PipeInput || in.prepared.Landlock < landlockTruncate
	if !exposed || in.task.Terminal[0] || in.task.Runsc != nil || fileType(fd) != unix.S_IFREG {
		return nil
	}
	file := os.NewFile(uintptr(fd), "input")
	offset, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		in.streams[0], err = pipeFrom(io.NopCloser(io.NewSectionReader(file, offset, math.MaxInt64-offset)))
	}
	return err
}

func (r *ruleset) enforce() error {
	defer unix.Close(r.fd)
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), 0, 0); errno != 0 {
		return errors.New("cannot enforce Landlock: " + errno.Error())
	}
	return nil
}
