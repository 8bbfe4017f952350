package egress

import (
	"io"
	"net/http"
	"sync"
)

// TLS reads and writes one record of 16 KiB at a time, and a download's cost is
// mostly that of the system calls. So a long one is moved in larger batches.
const (
	bulkSize = 256 << 10
	// bulkRead is the least that a read gives while more is on its way.
	bulkRead = 8 << 10
)

var bulkBuffers = sync.Pool{New: func() any { return new([bulkSize + 4<<10]byte) }}

// cork gathers a link's writes into one.
type cork struct {
	mu      sync.Mutex
	pending []byte
}

func (l *link) Write(p []byte) (int, error) {
	l.cork.mu.Lock()
	defer l.cork.mu.Unlock()
	if l.cork.pending == nil {
		return l.Conn.Write(p)
	}
	l.cork.pending = append(l.cork.pending, p...)
	return len(p), nil
}

// corked sends all that write writes to the link at once. write must not wait
// for the client, as HTTP/2 does for its window.
func (l *link) corked(write func() error) error {
	buffer := bulkBuffers.Get().(*[bulkSize + 4<<10]byte)
	defer bulkBuffers.Put(buffer)
	l.cork.mu.Lock()
	l.cork.pending = buffer[:0]
	l.cork.mu.Unlock()
	err := write()
	l.cork.mu.Lock()
	defer l.cork.mu.Unlock()
	if err == nil {
		_, err = l.Conn.Write(l.cork.pending)
	}
	l.cork.pending = nil
	return err
}

// download copies a long body of known length.
func (x *exchange) download(body io.Reader) error {
	buffer := bulkBuffers.Get().(*[bulkSize + 4<<10]byte)
	defer bulkBuffers.Put(buffer)
	for {
		size, readErr := readBatch(body, buffer[:bulkSize])
		write := func() error {
			_, err := x.w.Write(buffer[:size])
			x.w.(http.Flusher).Flush()
			return err
		}
		var err error
		if x.r.ProtoMajor == 1 {
			err = x.corked(write)
		} else {
			err = write()
		}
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
