package cell

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

const (
	// cellID is the user and group inside the cells of a root broker.
	cellID = 1000
	// unusedID starts a range that no distribution gives to users or containers.
	unusedID = 2_000_000_000
	// rootfsIDs is how many users a Rootfs has under a root broker.
	rootfsIDs = 65536
)

// An identity says who a cell is on the host. An ordinary user's cells are
// that user. Root's cells are an id that owns nothing.
type identity struct {
	root     bool
	uid, gid int
	ids      int // how many ids from uid on are ours to give out
}

func newIdentity() (identity, error) {
	if os.Geteuid() != 0 {
		return identity{uid: os.Geteuid(), gid: os.Getegid(), ids: 1}, nil
	}
	mapping, err := os.ReadFile("/proc/self/uid_map")
	if err != nil {
		return identity{}, err
	}
	last := 0
	for line := range strings.Lines(string(mapping)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err != nil {
			return identity{}, err
		}
		if first <= unusedID && first+count >= unusedID+rootfsIDs {
			return identity{root: true, uid: unusedID, gid: unusedID, ids: rootfsIDs}, nil
		}
		last = max(last, first+count-1)
	}
	// A container has few ids. The last two are often "nobody" and "no id".
	if last < 3 {
		return identity{}, errors.New("root is the only user here, and a cell never runs as root; run Gatehouse as an ordinary user")
	}
	return identity{root: true, uid: last - 2, gid: last - 2, ids: 1}, nil
}

// inside returns the user and group that the command sees.
func (id identity) inside(rootfs bool) (uid, gid int) {
	switch {
	case rootfs:
		return 0, 0
	case id.root:
		return cellID, cellID
	}
	return id.uid, id.gid
}

// mapping makes a user namespace in which count ids from uid and gid are this identity.
func (id identity) mapping(uid, gid, count int) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: id.uid, Size: count}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: id.gid, Size: count}},
	}
	if id.root {
		attr.GidMappingsEnableSetgroups = true // to shed root's groups
		attr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return attr
}
