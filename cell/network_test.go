package cell

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDoorsReceiveEveryAddress(t *testing.T) {
	k := start(t, newHost(t, Options{Spares: 1}), script(Spec{Env: []string{helperVar + "=dial"}},
		`gatehouse tcp 198.18.0.7:443 tcp 198.18.9.9:80 tcp 127.0.0.1:621 tcp `+NATSAddr+` unix `+ControlSocket+` udp 127.0.0.53:53; cat`))
	doors := k.Doors()
	for want, l := range map[string]net.Listener{
		"198.18.0.7:443": doors.TCP[443], "198.18.9.9:80": doors.TCP[80], "127.0.0.1:621": doors.TCP[CapturePort],
		NATSAddr: doors.NATS, ControlSocket: doors.Control,
	} {
		conn, err := l.Accept()
		must(t, err)
		equal(t, conn.LocalAddr().String(), want)
		expect(t, conn, "hello")
		must(t, conn.Close())
	}
	query := make([]byte, 16)
	n, _, err := doors.DNS.ReadFrom(query)
	must(t, err)
	equal(t, string(query[:n]), "hello")

	k.finish()
	if _, err := doors.NATS.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a door of an ended cell gave %v", err)
	}
}

func TestOnlyLoopbackExists(t *testing.T) {
	equal(t, sh(t, newHost(t, Options{}), Spec{}, `tail -n +3 /proc/net/dev | cut -d: -f1; tail -n +2 /proc/net/route`), "lo")
}

func TestOneHostPortIsReachedAndItsNeighbourIsNot(t *testing.T) {
	neighbour, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer neighbour.Close()
	k := start(t, newHost(t, Options{}), script(Spec{Env: []string{helperVar + "=dial"}},
		`read go; gatehouse tcp 127.0.0.1:22 tcp `+neighbour.Addr().String()+`; cat`))
	l, err := k.Listen(netip.MustParseAddrPort("0.0.0.0:22"))
	must(t, err)
	defer l.Close()
	_, err = k.in.WriteString("\n")
	must(t, err)
	conn, err := l.Accept()
	must(t, err)
	defer conn.Close()
	expect(t, conn, "hello")
	out, _ := k.finish()
	equal(t, out, "connected\nECONNREFUSED")
}

func TestDialReachesAServerInTheCell(t *testing.T) {
	k := start(t, newHost(t, Options{}), helper(Spec{}, "serve", "127.0.0.1:3000"))
	k.ready()
	conn, err := k.Dial(t.Context(), 3000)
	must(t, err)
	defer conn.Close()
	got, err := io.ReadAll(conn)
	must(t, err)
	equal(t, string(got), "127.0.0.1:3000")
	if _, err := k.Dial(t.Context(), 3001); !errors.Is(err, unix.ECONNREFUSED) {
		t.Errorf("the neighbouring port gave %v", err)
	}
	k.finish()
	if _, err := k.Dial(t.Context(), 3000); err == nil {
		t.Error("an ended cell was dialled")
	}
}
