package opens

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxFolders keeps the walk short, and its own events within the kernel's queue.
const maxFolders = 15_000

// markFolders watches each folder at and below the paths, on the host.
func markFolders(fd int, target Target) (source, error) {
	if target.Layered {
		return nil, errors.New("opens through a copy-on-write layer are not reported")
	}
	byHandle := map[string]string{}
	mark := func(path string, mask uint64) error {
		if len(byHandle) == maxFolders {
			return fmt.Errorf("there are more than %d folders", maxFolders)
		}
		handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, path, 0)
		if err == nil {
			byHandle[string(handle.Bytes())] = path
			err = unix.FanotifyMark(fd, unix.FAN_MARK_ADD|unix.FAN_MARK_DONT_FOLLOW, mask, unix.AT_FDCWD, path)
		}
		if err != nil {
			return &fs.PathError{Op: "watch", Path: path, Err: err}
		}
		return nil
	}
	for _, root := range target.Paths {
		// A folder is marked before it is listed, so none can slip in between.
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir():
				return mark(path, unix.FAN_OPEN|unix.FAN_CREATE|unix.FAN_MOVED_TO|unix.FAN_ONDIR|unix.FAN_EVENT_ON_CHILD)
			case path == root:
				return mark(path, unix.FAN_OPEN)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return func(event *unix.FanotifyEventMetadata, info []byte) (string, bool) {
		// A new folder is not watched, so it counts as opened. The kernel names
		// no process but the broker itself.
		newFolder := event.Mask&unix.FAN_ONDIR != 0 && event.Mask&(unix.FAN_CREATE|unix.FAN_MOVED_TO) != 0
		if !newFolder && (event.Mask&unix.FAN_OPEN == 0 || int(event.Pid) == os.Getpid()) {
			return "", false
		}
		return pathOf(info, byHandle), true
	}, nil
}

// pathOf reads a struct fanotify_event_info_fid, followed by a name.
func pathOf(info []byte, byHandle map[string]string) string {
	var header struct {
		_    [12]byte // the record's own header, and the file system's id
		Size uint32
		_    int32
	}
	n, err := binary.Decode(info, binary.NativeEndian, &header)
	if err != nil || n+int(header.Size) > len(info) {
		return ""
	}
	folder, known := byHandle[string(info[n:n+int(header.Size)])]
	if !known {
		return ""
	}
	name, _, _ := bytes.Cut(info[n+int(header.Size):], []byte{0})
	return filepath.Join(folder, string(name))
}
