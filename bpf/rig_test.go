package bpf

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const capturePort = 15001

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// privileged is decided apart from Probe, so that a broken program fails the
// tests instead of skipping them. Root in a user namespace does not count.
func privileged() bool {
	users, _ := os.ReadFile("/proc/self/uid_map")
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN
	return strings.Contains(string(users), " 4294967295") && unix.Capget(&header, &sets[0]) == nil && sets[0].Effective&needed == needed
}

func cgroupRoot(t testing.TB) string {
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	must(t, err)
	for line := range strings.Lines(string(mounts)) {
		if strings.Contains(line, " - cgroup2 ") {
			return strings.Fields(line)[4]
		}
	}
	t.Fatal("cgroup v2 is not mounted")
	return ""
}

func makeCgroup(t testing.TB, parent string) string {
	folder, err := os.MkdirTemp(parent, "gatehouse-test-")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(folder)) })
	return folder
}

// attach puts the programs on a new cgroup.
func attach(t testing.TB) (*Egress, string) {
	if !privileged() {
		t.Skip("needs root; TestProbe checks that this is reported")
	}
	parent := makeCgroup(t, cgroupRoot(t))
	egress, err := Attach(parent, capturePort)
	if err != nil {
		t.Fatalf("%+v", err)
	}
	t.Cleanup(func() { must(t, egress.Close()) })
	return egress, parent
}

// guest is a client process in a cgroup and a network namespace of its own.
type guest struct {
	testing.TB
	*Cell
	pid      uint32
	requests *json.Encoder
	results  *json.Decoder
	capture  net.Listener
	// local and localUDP are services on the namespace's own loopback.
	local    net.Listener
	localUDP net.PacketConn

	mu       sync.Mutex
	refusals []Refusal
}

// addCell starts a guest some way below a new cell's cgroup.
func addCell(t testing.TB, egress *Egress, parent string, rules ...Rule) *guest {
	folder := makeCgroup(t, parent)
	id, err := CgroupID(folder)
	must(t, err)
	g := startGuest(t, makeCgroup(t, makeCgroup(t, folder)))
	g.Cell, err = egress.Add(id, g.refused)
	must(t, err)
	t.Cleanup(func() { must(t, g.Close()) })
	must(t, g.Set(rules...))
	return g
}

func startGuest(t testing.TB, cgroup string) *guest {
	folder, err := os.Open(cgroup)
	must(t, err)
	defer folder.Close()
	self, err := os.Executable()
	must(t, err)
	client := exec.Command(self)
	client.Env, client.Stderr = []string{clientVariable + "=1"}, os.Stderr
	client.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())}
	input, err := client.StdinPipe()
	must(t, err)
	output, err := client.StdoutPipe()
	must(t, err)

	g := &guest{TB: t, requests: json.NewEncoder(input), results: json.NewDecoder(bufio.NewReader(output))}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread ends with this goroutine
		err := g.makeNetwork()
		if err == nil {
			err = client.Start()
		}
		started <- err
	}()
	must(t, <-started)
	g.pid = uint32(client.Process.Pid)
	t.Cleanup(func() {
		_, _, _, _ = input.Close(), g.capture.Close(), g.local.Close(), g.localUDP.Close()
		must(t, client.Wait())
	})
	return g
}

// makeNetwork moves this thread to a namespace like a cell's: only loopback, and every address local.
func (g *guest) makeNetwork() (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	setup := exec.Command("sh", "-ec", `PATH="$PATH:/usr/sbin:/sbin"; ip link set lo up
		ip route add local 0.0.0.0/0 dev lo; ip -6 route add local 2001:db8:1::/48 dev lo`)
	if output, err := setup.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	if g.capture, err = net.Listen("tcp4", fmt.Sprint(":", capturePort)); err != nil {
		return err
	}
	if g.local, err = net.Listen("tcp", ":7"); err != nil {
		return err
	}
	g.localUDP, err = net.ListenPacket("udp", ":7")
	return err
}

func (g *guest) refused(refusal Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusals = append(g.refusals, refusal)
}

// reported takes the refusals so far.
func (g *guest) reported(egress *Egress) []Refusal {
	egress.reports.catchUp()
	g.mu.Lock()
	defer g.mu.Unlock()
	refusals := g.refusals
	g.refusals = nil
	return refusals
}

func (g *guest) do(r request) result {
	g.Helper()
	var got result
	must(g, g.requests.Encode(r))
	must(g, g.results.Decode(&got))
	return got
}

// accept takes a connection from the capture port, which the client has already closed.
func (g *guest) accept() (Flow, bool) {
	g.Helper()
	conn, err := g.capture.Accept()
	must(g, err)
	defer conn.Close()
	return g.Origin(conn)
}

// reaches reports whether TCP to an address is captured, as opposed to refused.
func (g *guest) reaches(dest string) bool {
	g.Helper()
	got := g.do(request{How: connectTCP, Dest: at(dest)})
	if got.Errno == unix.EPERM {
		return false
	}
	if got.Errno != 0 {
		g.Fatalf("%s: %v", dest, got.Errno)
	}
	if flow, _ := g.accept(); flow.Dest != unmapped(at(dest)) {
		g.Fatalf("%s was captured as %s", dest, flow.Dest)
	}
	return true
}

func at(dest string) netip.AddrPort { return netip.MustParseAddrPort(dest) }

func unmapped(dest netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(dest.Addr().Unmap(), dest.Port())
}

func allow(prefix string, port uint16) Rule { return Rule{netip.MustParsePrefix(prefix), port, true} }
func deny(prefix string, port uint16) Rule  { return Rule{netip.MustParsePrefix(prefix), port, false} }
