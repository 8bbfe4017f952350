package egress

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
)

// http1Response is as much of an http.ResponseWriter as an exchange needs. A
// failure to write stays in the buffer, and shows at the next Write or at finish.
type http1Response struct {
	*http1
	request *http.Request
	header  http.Header

	out    io.Writer
	chunks io.Closer
	// owed is what remains of a declared length, or negative.
	owed           int64
	last, hijacked bool
}

func (w *http1Response) Header() http.Header { return w.header }

func (w *http1Response) WriteHeader(status int) {
	r := w.request
	w.out, w.owed, w.last = w.buffers, -1, r.Close || r.ProtoMinor == 0 || !w.bodyRead()
	length, err := strconv.ParseUint(w.header.Get("Content-Length"), 10, 63)
	switch {
	case r.Method == http.MethodHead || status == http.StatusNoContent || status == http.StatusNotModified:
		w.out = io.Discard
	case err == nil:
		w.owed = int64(length)
	case r.ProtoMinor > 0:
		chunks := httputil.NewChunkedWriter(w.buffers)
		w.out, w.chunks, w.header["Transfer-Encoding"] = chunks, chunks, []string{"chunked"}
		fallthrough
	default:
		delete(w.header, "Content-Length")
	}
	if w.last {
		w.header["Connection"] = []string{"close"}
	}
	writeHead(w.buffers.Writer, status, w.header)
}

func writeHead(to *bufio.Writer, status int, header http.Header) {
	_, _ = to.WriteString("HTTP/1.1 " + strconv.Itoa(status) + " " + http.StatusText(status) + "\r\n")
	_ = header.Write(to)
	_, _ = to.WriteString("\r\n")
}

func (w *http1Response) Write(p []byte) (int, error) {
	if w.owed >= 0 {
		if int64(len(p)) > w.owed {
			return 0, http.ErrContentLength
		}
		w.owed -= int64(len(p))
	}
	return w.out.Write(p)
}

func (w *http1Response) Flush() { _ = w.buffers.Flush() }

func (w *http1Response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.hijacked = true
	w.end()
	return w.conn, w.buffers, nil
}

// finish reports whether the connection can take another request.
func (w *http1Response) finish() bool {
	if w.chunks != nil {
		trailer := http.Header{}
		for name, values := range w.header {
			if name, ok := strings.CutPrefix(name, http.TrailerPrefix); ok {
				trailer[name] = values
			}
		}
		_ = w.chunks.Close()
		_ = trailer.Write(w.buffers)
		_, _ = w.buffers.WriteString("\r\n")
	}
	return w.buffers.Flush() == nil && !w.last && w.owed <= 0
}
