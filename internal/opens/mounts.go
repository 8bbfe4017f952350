package opens

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/internal/paths"
)

// markMounts watches the cell's mounts at and below the paths.
func markMounts(fd int, target Target) (source, error) {
	table, err := os.Open(fmt.Sprintf("/proc/%d/mountinfo", target.Init))
	if err != nil {
		return nil, err
	}
	defer table.Close()
	mounts, err := mountinfo.GetMountsFromReader(table, func(m *mountinfo.Info) (skip, stop bool) {
		return !paths.WithinAny(m.Mountpoint, target.Paths), false
	})
	if err != nil {
		return nil, err
	}
	root := fmt.Sprintf("/proc/%d/root", target.Init)
	for _, path := range target.Paths {
		if !slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return m.Mountpoint == path }) {
			return nil, fmt.Errorf("%s is not a mount of its own", path)
		}
	}
	for _, m := range mounts {
		err := unix.FanotifyMark(fd, unix.FAN_MARK_ADD|unix.FAN_MARK_MOUNT|unix.FAN_MARK_DONT_FOLLOW, unix.FAN_OPEN|unix.FAN_ONDIR, unix.AT_FDCWD, root+m.Mountpoint)
		if err != nil && !errors.Is(err, unix.ENOENT) { // what another mount covers cannot be opened
			return nil, &os.PathError{Op: "watch", Path: m.Mountpoint, Err: err}
		}
	}
	return func(event *unix.FanotifyEventMetadata, _ []byte) (string, bool) {
		defer unix.Close(int(event.Fd))
		path, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", event.Fd)) // it counts with or without a name
		return path, int(event.Pid) != target.Init && int(event.Pid) != os.Getpid()
	}, nil
}
