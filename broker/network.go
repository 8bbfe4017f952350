package broker

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"

	"github.com/gatehouse/gatehouse/bpf"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/egress"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// network joins what arrives in a cell's network namespace to the proxy.
type network struct {
	task *sentinel.Task
	cell *cell.Cell
	gate *egress.Gate
	// door serves a connection within the session's quotas.
	door func(net.Conn)
	// page says that the cell is a browser's.
	page bool
	// kernel is nil without eBPF.
	kernel *bpf.Cell

	mu sync.Mutex
	// followed is the policy that the listeners and the kernel's rules fit.
	followed  *policy.Policy
	listeners map[uint16]net.Listener
	accepting sync.WaitGroup
	closed    bool
}

// connect serves the task's own cell, or its browser's.
func (t *task) connect(c *cell.Cell, who egress.Cell) (_ *network, err error) {
	b := t.broker
	n := &network{task: who.Task, cell: c, page: who.Page, listeners: map[uint16]net.Listener{}}
	who.Resolved = n.resolved
	n.gate = b.proxy.Gate(who)
	n.door = t.door(n.gate.Serve)
	if b.kernel.egress != nil {
		if n.kernel, err = b.kernel.egress.Add(c.CgroupID(), n.refused); err != nil {
			return nil, err
		}
	}
	c.KeepTCP()
	doors := c.Doors()
	for port, listener := range doors.TCP {
		n.acceptOn(port, listener)
	}
	n.follow()
	go n.gate.ServeDNS(pacedNames{doors.DNS, t})
	return n, nil
}

func (n *network) acceptOn(port uint16, listener net.Listener) {
	n.listeners[port] = listener
	n.accepting.Go(func() { accept(listener, n.admit) })
}

// open leads a port to the proxy. The caller holds the lock.
func (n *network) open(port uint16) {
	if n.listeners[port] != nil || n.closed {
		return
	}
	listener, err := n.cell.Listen(netip.AddrPortFrom(netip.IPv4Unspecified(), port))
	if err != nil {
		slog.Warn("a port that the policy or a connector names stays closed", "task", n.task.ID, "error", err)
		return
	}
	n.acceptOn(port, listener)
}

func (n *network) admit(conn net.Conn) {
	dest, process := conn.LocalAddr().(*net.TCPAddr).AddrPort(), ""
	if n.kernel != nil {
		if flow, ok := n.kernel.Origin(conn); ok {
			dest, process = flow.Dest, describeProcess(flow.Comm, flow.PID)
		}
	}
	if n.cell.GVisor() {
		process = "" // it is always the init
	}
	if dest.Port() == cell.CapturePort { // called on directly, or its origin is forgotten
		_ = conn.Close()
		return
	}
	n.door(n.gate.Admit(conn, netip.AddrPortFrom(dest.Addr().Unmap(), dest.Port()), process))
}

func describeProcess(name string, pid uint32) string { return fmt.Sprintf("%s (pid %d)", name, pid) }

// follow brings the listeners and the kernel's rules in line with the policy.
// Both only choose what reaches the proxy, which judges by the policy as it is.
func (n *network) follow() {
	rules := n.task.Policy()
	n.mu.Lock()
	defer n.mu.Unlock()
	if rules == n.followed || n.closed {
		return
	}
	n.followed = rules
	ports := rules.Ports()
	if n.kernel != nil {
		n.loadKernelRules()
		// eBPF captures every port, but leaves the cell's loopback alone, and cannot reach into gVisor.
		if !n.cell.GVisor() {
			ports = loopbackPorts(rules)
		}
	}
	for _, port := range ports {
		n.open(port)
	}
}

func (n *network) resolved(name string, addr netip.Addr) {
	n.follow()
	if n.kernel != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.setKernelRules(name, addr)
	}
}

func loopbackPorts(rules *policy.Policy) (ports []uint16) {
	for _, to := range namedAddresses(rules) {
		if to.Addr().IsLoopback() {
			ports = append(ports, to.Port())
		}
	}
	return ports
}

// seal opens no more ports, and returns the listeners of those that are open.
func (n *network) seal() map[uint16]net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	return n.listeners
}

func (n *network) close() {
	for _, listener := range n.seal() {
		_ = listener.Close()
	}
	if n.kernel != nil {
		_ = n.kernel.Close() // its cgroup is going too
	}
	n.gate.Close()
}

// dialOwn reaches a server that the owner has connected, for the broker itself.
func (b *broker) dialOwn(ctx context.Context, hostport string) (net.Conn, error) {
	return b.proxy.Dial(ctx, b.basePolicy(), hostport)
}

// maxConns is how many connections one listener serves at a time, so that one
// cell cannot use up the broker's descriptors.
const maxConns = 1024

// spawn serves each connection in a goroutine of its own.
func spawn(serve func(net.Conn)) func(net.Conn) { return spawnIn(make(chan struct{}, maxConns), serve) }

// spawnIn is spawn for as many connections as there are places. More are closed.
func spawnIn(places chan struct{}, serve func(net.Conn)) func(net.Conn) {
	return func(conn net.Conn) {
		select {
		case places <- struct{}{}:
			go func() {
				defer func() { <-places }()
				serve(conn)
			}()
		default:
			_ = conn.Close()
		}
	}
}
