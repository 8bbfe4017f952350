package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/cilium/ebpf"
)

// Cell is one cell's rules and connections.
type Cell struct {
	egress *Egress
	id     uint64
	rules  ruleSet
	close  func() error
}

// Add admits a cgroup below the parent, with those of its descendants that are
// not added themselves. Until then they reach only loopback.
//
// refused may be nil. One goroutine calls it for all cells, so a slow one loses
// reports, and it must not wait for a Close.
func (e *Egress) Add(cgroupID uint64, refused func(Refusal)) (*Cell, error) {
	if cgroupID == 0 {
		return nil, errors.New("0 is not a cgroup id")
	}
	if err := e.objects.Cells.Update(&cgroupID, new(uint8), ebpf.UpdateNoExist); err != nil {
		return nil, fmt.Errorf("adding cgroup %d to the layer-4 rules: %w", cgroupID, err)
	}
	e.reports.subscribe(cgroupID, refused)
	c := &Cell{egress: e, id: cgroupID, rules: ruleSet{table: e.objects.Rules, owner: cgroupID}}
	c.close = sync.OnceValue(func() error {
		err := errors.Join(e.objects.Cells.Delete(&c.id), c.rules.close())
		e.reports.unsubscribe(c.id)
		return err
	})
	return c, nil
}

// Set adds rules, replacing any with the same prefix and port.
func (c *Cell) Set(rules ...Rule) error { return c.rules.add(rules) }

// Reset removes the cell's own rules. The shared ones stay.
func (c *Cell) Reset() error { return c.rules.replace(nil) }

// Close refuses all that the cgroup tries from now on. It returns when the
// cell's earlier refusals have been delivered.
func (c *Cell) Close() error { return c.close() }

// Origin says where a connection that the broker accepted in this cell was
// meant to go. It is false for one that was not captured, such as a direct
// call on the capture port. Ask soon after accepting: the kernel remembers only
// the latest several thousand.
func (c *Cell) Origin(conn net.Conn) (Flow, bool) {
	local, remote := endpoint(conn.LocalAddr()), endpoint(conn.RemoteAddr())
	if local != netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), c.egress.capturePort) || !remote.Addr().Is4() {
		return Flow{}, false
	}
	source := egressSource{Cell: c.id, Ip4: binary.NativeEndian.Uint32(remote.Addr().AsSlice()), Port: uint32(remote.Port())}
	var raw egressFlow
	if c.egress.objects.Origins.Lookup(&source, &raw) != nil {
		return Flow{}, false
	}
	flow := raw.decode()
	if dest := flow.Dest.Addr(); dest.IsLoopback() || dest.IsUnspecified() {
		return Flow{}, false
	}
	return flow, true
}

func endpoint(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	end := tcp.AddrPort() // zero for nil
	return netip.AddrPortFrom(end.Addr().Unmap(), end.Port())
}
