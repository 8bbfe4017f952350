package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// greetingWait is how long a client may be silent on a port that is not the
// web's before it is taken to be waiting for the server to speak first.
const greetingWait = 200 * time.Millisecond

// link is a connection from a cell.
type link struct {
	net.Conn
	gate    *Gate
	process string
	// fromClean may be nil.
	fromClean func() bool
	// host is what the dialled address stands for, or "" if for nothing.
	host string
	port uint16

	// sent says that the connection has no plain TCP left to relay.
	sent func()

	// unread was taken from Conn to see what kind of connection it is.
	unread []byte
	cork   cork
	closed chan struct{}
	once   sync.Once
}

func linkOf(conn net.Conn) *link {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*link)
}

func (l *link) Read(p []byte) (int, error) {
	if len(l.unread) == 0 {
		return l.Conn.Read(p)
	}
	n := copy(p, l.unread)
	if l.unread = l.unread[n:]; len(l.unread) == 0 {
		l.unread = nil
	}
	return n, nil
}

func (l *link) Close() error {
	l.once.Do(func() { close(l.closed) })
	l.sent()
	return l.Conn.Close()
}

// CloseWrite lets an early reply be read before the connection is reset.
func (l *link) CloseWrite() error { return closeWrite(l.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// Admit takes a connection that a cell made to dest, for the caller to serve or
// close. process names who made it, if that is known.
func (g *Gate) Admit(conn net.Conn, dest netip.AddrPort, process string) net.Conn {
	l := &link{Conn: conn, gate: g, process: process, host: g.names.host(dest.Addr()), port: dest.Port(), closed: make(chan struct{})}
	if g.cell.Clean != nil {
		l.fromClean = func() bool { return g.cell.Clean(conn) }
	}
	g.sending.Add(1)
	l.sent = sync.OnceFunc(func() { g.sending.Add(-1) })
	return l
}

// Serve serves a connection that was admitted, and closes it.
func (g *Gate) Serve(admitted net.Conn) {
	l := linkOf(admitted)
	defer l.Close()
	defer context.AfterFunc(g.ctx, func() { l.Close() })()
	defer g.conns.Add(-1)
	if g.conns.Add(1) > maxConns {
		g.refuse(l.tcpRequest(), "the task has too many connections open")
		return
	}

	web := l.port == 80 || l.port == 443 || g.cell.Page || g.cell.Worker != nil || g.guards(l.host, l.port) || g.cell.Task.Policy().ExpectsHTTP(l.host, l.port)
	switch l.listen(web) {
	case speaksHTTP:
		l.sent()
		_ = l.SetReadDeadline(time.Time{}) // on a closed connection the next read fails
		l.serveHTTP1(l, nil)
	case speaksTLS:
		if !web && !l.offersHTTP() {
			l.serveTCP()
			return
		}
		l.sent()
		l.serveTLS()
	case speaksOther:
		l.serveTCP()
	case saysNothing:
	}
}

func (l *link) serveTLS() {
	conn := tls.Server(l, l.gate.proxy.tls)
	if conn.Handshake() != nil || l.SetReadDeadline(time.Time{}) != nil {
		return
	}
	if state := conn.ConnectionState(); state.NegotiatedProtocol != "h2" {
		l.serveHTTP1(conn, &state)
		return
	}
	l.gate.proxy.start()
	select {
	case l.gate.proxy.arrivals.conns <- conn:
		<-l.closed
	case <-l.closed:
	}
}

type speech int

const (
	saysNothing speech = iota
	speaksHTTP
	speaksTLS
	speaksOther
)

// listen reads until it is clear what the client speaks.
func (l *link) listen(web bool) speech {
	wait := greetingWait
	if web {
		wait = clientPatience
	}
	_ = l.SetReadDeadline(time.Now().Add(wait)) // on a closed connection the read fails
	defer func() { _ = l.SetReadDeadline(time.Now().Add(clientPatience)) }()
	buffer := make([]byte, 4096)
	for {
		n, err := l.Conn.Read(buffer[len(l.unread):])
		l.unread = buffer[:len(l.unread)+n]
		switch kind := recognise(l.unread); {
		case kind != saysNothing:
			return kind
		case err == nil:
		case len(l.unread) > 0 || !web && (errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF)):
			return speaksOther
		default:
			return saysNothing
		}
	}
}

// recognise only chooses who gets the connection; net/http does the parsing.
func recognise(start []byte) speech {
	if len(start) > 0 && start[0] == 0x16 {
		return speaksTLS
	}
	method, target, spaced := strings.Cut(string(start[:min(len(start), 32)]), " ")
	switch {
	case len(method) > 20 || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-") != "":
		return speaksOther
	case !spaced || target == "":
		return saysNothing
	case target[0] == '/' || strings.HasPrefix(target, "http") || method == "CONNECT" && target[0] != '{':
		return speaksHTTP
	}
	return speaksOther
}

// offersHTTP reports whether the client's TLS hello names HTTP as a protocol.
func (l *link) offersHTTP() (offers bool) {
	var seen bytes.Buffer
	probe := &eavesdropper{Conn: l, from: io.TeeReader(l, &seen)}
	_ = tls.Server(probe, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offers = slices.Contains(hello.SupportedProtos, "h2") || slices.Contains(hello.SupportedProtos, "http/1.1")
		return nil, io.EOF
	}}).Handshake() // it is meant to fail
	l.unread = append(seen.Bytes(), l.unread...)
	return offers
}

// eavesdropper reads from a connection and says nothing on it.
type eavesdropper struct {
	net.Conn
	from io.Reader
}

func (e *eavesdropper) Read(p []byte) (int, error) { return e.from.Read(p) }
func (e *eavesdropper) Write([]byte) (int, error)  { return 0, net.ErrClosed }

// spelledHost is a name as certificates have it: canonical, except that
// localhost stays a name.
func spelledHost(text string) (string, bool) {
	if strings.EqualFold(text, "localhost") {
		return "localhost", true
	}
	host, err := policy.CanonicalHost(text)
	return host, err == nil
}

// names reports whether text is a spelling of the link's host.
func (l *link) names(text string) bool {
	if text == l.host {
		return true
	}
	host, err := policy.CanonicalHost(text)
	return err == nil && host == l.host
}
