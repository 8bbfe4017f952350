package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pool carries short HTTP/1.1 requests. net/http still writes and parses them,
// but on the caller's goroutine: http.Transport hands each request to two
// others and back, which is much of what a proxy adds to its latency.
type pool struct {
	mu     sync.Mutex
	idle   []*pooledConn
	sweep  *time.Timer
	closed bool
}

type pooledConn struct {
	net.Conn
	scheme, address string
	// allowance bounds a response's header.
	allowance io.LimitedReader
	reader    *bufio.Reader
	writer    *bufio.Writer
	since     time.Time
}

// roundTrip is for a request whose body fits the socket's buffers, so that the
// server cannot answer before it has been written. Only a request without an
// effect is repeatable, if the server turns out to have closed a kept connection.
func (u *upstream) roundTrip(request *http.Request, repeatable bool) (*http.Response, error) {
	scheme, address := request.URL.Scheme, request.URL.Host
	if c := u.pool.take(scheme, address); c != nil {
		response, err := u.pool.exchange(c, request)
		if err == nil || !repeatable || c.allowance.N < maxHeaderBytes || request.Context().Err() != nil {
			return response, err
		}
	}
	conn, err := u.connect(request.Context(), scheme, address, "http/1.1")
	if err != nil {
		return nil, err
	}
	c := &pooledConn{Conn: conn, scheme: scheme, address: address, allowance: io.LimitedReader{R: conn}, writer: bufio.NewWriter(conn)}
	c.reader = bufio.NewReader(&c.allowance)
	return u.pool.exchange(c, request)
}

func (p *pool) exchange(c *pooledConn, request *http.Request) (response *http.Response, err error) {
	body := &pooledBody{pool: p, conn: c, release: context.AfterFunc(request.Context(), func() { c.Close() })}
	c.allowance.N = maxHeaderBytes
	if err = request.Write(c.writer); err == nil {
		err = c.writer.Flush()
	}
	for err == nil && (response == nil || response.StatusCode < http.StatusOK && response.StatusCode != http.StatusSwitchingProtocols) {
		response, err = http.ReadResponse(c.reader, request)
	}
	if err != nil {
		body.Close()
		return nil, err
	}
	c.allowance.N = math.MaxInt64
	body.source, body.ended, body.reusable = response.Body, response.Body == http.NoBody, !response.Close && response.StatusCode >= http.StatusOK
	response.Body = body
	return response, nil
}

// pooledBody gives its connection back if it has been read to the end.
type pooledBody struct {
	source          io.Reader
	pool            *pool
	conn            *pooledConn
	release         func() bool
	ended, reusable bool
}

func (b *pooledBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

func (b *pooledBody) Close() error {
	if b.release() && b.ended && b.reusable && b.pool.put(b.conn) {
		return nil
	}
	return b.conn.Close()
}

func (p *pool) put(c *pooledConn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) >= maxIdle {
		return false
	}
	c.since, p.idle = time.Now(), append(p.idle, c)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(idleLife, p.dropOld)
	}
	return true
}

func (p *pool) take(scheme, address string) *pooledConn {
	for {
		var found *pooledConn
		p.mu.Lock()
		for i, c := range slices.Backward(p.idle) {
			if c.scheme == scheme && c.address == address {
				found, p.idle = c, slices.Delete(p.idle, i, i+1)
				break
			}
		}
		p.mu.Unlock()
		if found == nil || found.quiet() {
			return found
		}
		found.Close()
	}
}

// quiet reports whether the server has neither closed the connection nor sent
// anything that nobody asked for.
func (c *pooledConn) quiet() bool {
	conn := c.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	gated := conn.(*gatedConn)
	socket, ok := gated.Conn.(syscall.Conn)
	if secure, tunnelled := gated.Conn.(*tls.Conn); tunnelled {
		socket, ok = secure.NetConn().(syscall.Conn)
	}
	if !ok || c.reader.Buffered() > 0 || len(gated.ahead.ready) > 0 {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	var peeked error
	err = raw.Control(func(fd uintptr) {
		_, _, peeked = unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
	})
	return err == nil && errors.Is(peeked, unix.EAGAIN)
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.dropOld()
}

func (p *pool) dropOld() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(c *pooledConn) bool {
		old := p.closed || time.Since(c.since) >= idleLife/2
		if old {
			go c.Close() // a TLS goodbye can block
		}
		return old
	})
	if p.sweep = nil; len(p.idle) > 0 {
		p.sweep = time.AfterFunc(idleLife/2, p.dropOld)
	}
}
