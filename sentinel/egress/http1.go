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
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// watchDelay is how long a request runs before its client is watched.
	watchDelay = 10 * time.Millisecond
	// lingering is how long a client is given to read a reply that came before
	// it had finished sending. Closing at once would reset the connection.
	lingering = 500 * time.Millisecond
)

// http1 serves HTTP/1 on a link. net/http parses each request, and what goes
// to the server is written afresh, so the two cannot disagree on where a request
// ends. http.Server would do, but it starts and stops a goroutine for every
// request to see if the client leaves; this does so only for slow ones.
type http1 struct {
	conn net.Conn
	// allowance bounds a request's header.
	allowance io.LimitedReader
	buffers   *bufio.ReadWriter
	gone      context.CancelFunc

	mu sync.Mutex
	// body is that of the request under way, if any.
	body *requestBody
	// watch is started once the body has been read, and sends on watched when it ends.
	watch   *time.Timer
	watched chan struct{}
}

func (l *link) serveHTTP1(conn net.Conn, state *tls.ConnectionState) {
	ctx, gone := context.WithCancel(l.gate.ctx)
	defer gone()
	h := &http1{conn: conn, allowance: io.LimitedReader{R: conn}, gone: gone, watched: make(chan struct{}, 1)}
	h.buffers = bufio.NewReadWriter(bufio.NewReader(&h.allowance), bufio.NewWriter(conn))
	defer func() {
		if recover() != nil { // serveHTTP has given up on a response that it had begun
			h.end()
		}
	}()
	for open := true; open; {
		r, err := h.readRequest()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 0\r\n\r\n") // it may have gone
			}
			break
		}
		r.TLS = state
		w := &http1Response{http1: h, request: r, header: http.Header{}}
		l.serveHTTP(w, r.WithContext(ctx))
		if w.hijacked {
			return
		}
		open = w.finish()
		h.end()
	}
	if closeWrite(conn) == nil && l.CloseWrite() == nil && l.SetReadDeadline(time.Now().Add(lingering)) == nil {
		_, _ = io.Copy(io.Discard, l.Conn)
	}
}

func (h *http1) readRequest() (*http.Request, error) {
	h.allowance.N = maxHeaderBytes
	// Some clients end a body with a line break that its length leaves out.
	for next, _ := h.buffers.Peek(1); len(next) == 1 && (next[0] == '\r' || next[0] == '\n'); next, _ = h.buffers.Peek(1) {
		_, _ = h.buffers.Discard(1) // it is in the buffer
	}
	r, err := http.ReadRequest(h.buffers.Reader)
	if err != nil {
		return nil, err
	}
	h.allowance.N = math.MaxInt64
	valid := r.ProtoMajor == 1 && httpguts.ValidHostHeader(r.Host)
	for name := range r.Header {
		valid = valid && httpguts.ValidHeaderFieldName(name) // ReadRequest lets spaces through
	}
	if !valid {
		return nil, errors.New("a malformed request")
	}
	body := &requestBody{Reader: r.Body, http1: h, invite: r.ProtoMinor > 0 && strings.EqualFold(r.Header.Get("Expect"), "100-continue")}
	h.mu.Lock()
	h.body = body
	h.mu.Unlock()
	if r.Body = body; r.ContentLength == 0 {
		body.markRead()
	}
	return r, nil
}

type requestBody struct {
	io.Reader
	*http1
	// invite says that the client waits to be told to go on.
	invite bool
	read   bool
}

func (b *requestBody) Close() error { return nil }

// Read is first called before any response, and later perhaps by another goroutine.
func (b *requestBody) Read(p []byte) (int, error) {
	if b.invite {
		b.invite = false
		if _, err := io.WriteString(b.conn, "HTTP/1.1 100 Continue\r\n\r\n"); err != nil {
			return 0, err
		}
	}
	n, err := b.Reader.Read(p)
	if err == io.EOF {
		b.markRead()
	}
	return n, err
}

func (b *requestBody) markRead() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.read || b.body != b {
		return
	}
	if b.read = true; b.watch == nil {
		b.watch = time.AfterFunc(watchDelay, b.watchClient)
	} else {
		b.watch.Reset(watchDelay)
	}
}

// watchClient reads ahead until the client leaves or end interrupts. A client
// that fills the buffer with further requests can no longer be watched, and is
// taken to be there.
func (h *http1) watchClient() {
	var err error
	for err == nil {
		_, err = h.buffers.Peek(h.buffers.Reader.Buffered() + 1)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
		h.gone()
	}
	h.watched <- struct{}{}
}

func (h *http1) bodyRead() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.body != nil && h.body.read
}

// end stops watching, so that the connection can be read again.
func (h *http1) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.body != nil && h.body.read && !h.watch.Stop() {
		interrupt(h.conn, h.watched)
	}
	h.body = nil
}

// interrupt ends another goroutine's read, and waits for that to say so.
func interrupt(conn net.Conn, done <-chan struct{}) {
	_ = conn.SetReadDeadline(time.Unix(1, 0)) // on a closed connection the read has ended
	<-done
	_ = conn.SetReadDeadline(time.Time{})
}
