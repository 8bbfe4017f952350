package egress

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// TLS reads and writes one record of 16 KiB at a time, and a download's cost is
// mostly that of the system calls. So a long one is moved in larger batches.
const (
	bulkSize = 256 << 10
	// bulkRead is the least that a read gives while more is on its way.
	bulkRead = 8 << 10
)

// bulkBuffer has room for a batch and its framing.
type bulkBuffer [bulkSize + 8<<10]byte

var bulkBuffers = sync.Pool{New: func() any { return new(bulkBuffer) }}

// cork gathers a link's writes while any download on it is writing a batch.
type cork struct {
	mu      sync.Mutex
	holders int
	buffer  *bulkBuffer
	size    int
	// timer sends what has gathered if a writer stalls, as HTTP/2 does while it
	// waits for the client to acknowledge those very bytes.
	timer *time.Timer
}

func (l *link) Write(p []byte) (int, error) {
	c := &l.cork
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders == 0 || len(p) > len(c.buffer)-c.size {
		l.uncork()
		return l.Conn.Write(p)
	}
	if c.size == 0 {
		c.timer.Reset(time.Millisecond)
	}
	c.size += copy(c.buffer[c.size:], p)
	return len(p), nil
}

// uncork sends what has gathered. The cork's lock is held.
func (l *link) uncork() {
	if c := &l.cork; c.size > 0 {
		c.timer.Stop()
		if _, err := l.Conn.Write(c.buffer[:c.size]); err != nil {
			l.Close() // so that the next write fails
		}
		c.size = 0
	}
}

// corked sends all that write writes to the link at once.
func (l *link) corked(write func()) {
	c := &l.cork
	c.mu.Lock()
	if c.holders++; c.holders == 1 {
		c.buffer = bulkBuffers.Get().(*bulkBuffer)
	}
	if c.timer == nil {
		c.timer = time.AfterFunc(time.Hour, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			l.uncork()
		})
	}
	c.mu.Unlock()

	write()

	c.mu.Lock()
	defer c.mu.Unlock()
	l.uncork()
	if c.holders--; c.holders == 0 {
		c.timer.Stop()
		bulkBuffers.Put(c.buffer)
		c.buffer = nil
	}
}

// download copies a long body of known length.
func (x *exchange) download(body io.Reader) error {
	buffer := bulkBuffers.Get().(*bulkBuffer)
	defer bulkBuffers.Put(buffer)
	for {
		size, readErr := readBatch(body, buffer[:bulkSize])
		var err error
		x.corked(func() {
			_, err = x.w.Write(buffer[:size])
			x.w.(http.Flusher).Flush()
		})
		if err != nil || readErr == io.EOF { //nolint:errorlint // Read returns EOF itself
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}

// readBatch stops early at a short read, so that a slow download stays live.
func readBatch(body io.Reader, buffer []byte) (size int, err error) {
	for n := bulkRead; n >= bulkRead && err == nil && len(buffer)-size >= 4*bulkRead; size += n {
		n, err = body.Read(buffer[size:])
	}
	return size, err
}

// readAhead takes a batch from a connection in one call while reads keep coming
// back full. It holds a buffer only for as long as that has something in it.
type readAhead struct {
	busy   bool
	buffer *bulkBuffer
	ready  []byte
}

func (r *readAhead) read(conn io.Reader, p []byte) (n int, err error) {
	if r.buffer == nil && !r.busy {
		n, err = conn.Read(p)
		r.busy = n == len(p) && n >= bulkRead
		return n, err
	}
	if r.buffer == nil {
		r.buffer = bulkBuffers.Get().(*bulkBuffer)
		n, err = conn.Read(r.buffer[:]) // a socket gives bytes or an error, never both
		r.ready, r.busy = r.buffer[:n], n >= 4*bulkRead
	}
	n = copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) == 0 {
		bulkBuffers.Put(r.buffer)
		r.buffer, r.ready = nil, nil
	}
	return n, err
}
