package cell

import (
	"errors"
	"net"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/cgroup"
)

// A blank is a cell with its namespaces, system folders and doors, and nothing
// of any task. It is used once.
type blank struct {
	*process
	group *cgroup.Group
	doors Doors
	// keptTCP says that somebody else closes the TCP doors.
	keptTCP atomic.Bool
	// replace asks for another spare, if this was one.
	replace func()
}

// doorPorts are the TCP doors, in the order in which the init sends them.
func doorPorts() []uint16 { return []uint16{80, 443, CapturePort} }

func (h *Host) newBlank(p *preparation, rootfs string) (*blank, error) {
	sources, ids := []source{{Path: h.program.kept}}, 1
	if p.Rootfs {
		sources, ids = append(sources, source{Path: rootfs, Writable: true, AllUsers: true}), h.id.ids
	}
	trees, err := h.view.clone(sources)
	if err != nil {
		return nil, err
	}
	defer closeAll(trees)

	uid, gid := h.id.inside(p.Rootfs)
	attr := h.id.mapping(uid, gid, ids)
	attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	b := &blank{replace: func() {}}
	if b.group, err = h.cgroups.NewGroup(); err != nil {
		return nil, err
	}
	err = b.group.Inside(attr, func() (err error) {
		b.process, err = launch(h.program.exec, attr)
		return err
	})
	if err != nil {
		b.group.Remove()
		return nil, explainLaunch(err)
	}
	sockets, err := b.call(request{Prepare: p}, trees...)
	if err == nil {
		err = b.doors.adopt(sockets)
	}
	if err != nil {
		b.discard()
		return nil, explainLaunch(err)
	}
	return b, nil
}

func (b *blank) alive() bool {
	select {
	case <-b.gone:
		return false
	default:
		return true
	}
}

func (b *blank) discard() {
	b.replace()
	b.closeDoors()
	b.stop()
	b.group.Remove()
}

// adopt takes the sockets that openDoors made.
func (d *Doors) adopt(fds []int) (err error) {
	d.DNS, err = adopt(fds[0], net.FilePacketConn)
	listen := func(fd int) net.Listener {
		l, failed := adopt(fd, net.FileListener)
		err = errors.Join(err, failed)
		return l
	}
	d.Control, _ = listen(fds[1]).(*net.UnixListener)
	d.NATS = listen(fds[2])
	d.TCP = map[uint16]net.Listener{}
	for i, port := range doorPorts() {
		d.TCP[port] = listen(fds[3+i])
	}
	return err
}

func (b *blank) closeDoors() {
	d := b.doors
	if d.DNS != nil {
		_ = d.DNS.Close()
	}
	if d.Control != nil {
		_ = d.Control.Close()
	}
	if d.NATS != nil {
		_ = d.NATS.Close()
	}
	for _, l := range d.TCP {
		if l != nil && !b.keptTCP.Load() {
			_ = l.Close()
		}
	}
}
