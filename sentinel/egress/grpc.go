package egress

import (
	"cmp"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
	"github.com/gatehouse/gatehouse/sentinel/egress/scrub"
)

// framed reports whether a body is of gRPC's length-prefixed messages, which
// gRPC-Web and Connect's streams share.
func framed(header http.Header) bool {
	media := strings.ToLower(header.Get("Content-Type"))
	return strings.HasPrefix(media, "application/grpc") && !strings.HasPrefix(media, "application/grpc-web-text") || strings.HasPrefix(media, "application/connect+")
}

// scrubFrames scrubs message by message, so that none waits for the next.
func scrubFrames(source io.Reader, header http.Header, scrubber *scrub.Scrubber, share *share) io.Reader {
	encoding := []string{cmp.Or(header.Get("Grpc-Encoding"), header.Get("Connect-Content-Encoding"), "unknown")}
	return &pieces{next: func() ([]byte, error) {
		const compressed = 1
		_ = share.hold(0) // giving back cannot fail
		prefix := make([]byte, 5)
		if _, err := io.ReadFull(source, prefix); err != nil {
			return nil, err
		}
		message, err := readMore(nil, source, int64(binary.BigEndian.Uint32(prefix[1:])), share)
		if err == nil && prefix[0]&compressed != 0 {
			message, err = inspect.Decode(message, encoding, maxMessage)
		}
		if err != nil || share.hold(len(message)) != nil {
			return nil, errUnchecked
		}
		return append(binary.BigEndian.AppendUint32([]byte{prefix[0] &^ compressed}, uint32(len(message))), scrubber.Bytes(message)...), nil
	}}
}

// readMore adds length bytes to a message.
func readMore(message []byte, source io.Reader, length int64, share *share) ([]byte, error) {
	size := len(message) + int(min(length, maxMessage+1))
	if err := share.hold(size); err != nil {
		return nil, err
	}
	grown := slices.Grow(message, int(length))[:size]
	_, err := io.ReadFull(source, grown[len(message):])
	return grown, err
}

// pieces reads what a function gives, piece by piece.
type pieces struct {
	next  func() ([]byte, error)
	ready []byte
	err   error
}

func (r *pieces) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil {
		r.ready, r.err = r.next()
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}
