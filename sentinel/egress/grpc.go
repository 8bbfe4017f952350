package egress

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
)

// framed reports whether a body is of gRPC's length-prefixed messages, which
// gRPC-Web and Connect's streams share.
func framed(header http.Header) bool {
	media := strings.ToLower(header.Get("Content-Type"))
	return strings.HasPrefix(media, "application/grpc") && !strings.HasPrefix(media, "application/grpc-web-text") || strings.HasPrefix(media, "application/connect+")
}

// messageCleaner takes credentials out of a message and, if it is the owner's data, codes.
func (x *exchange) messageCleaner(ctx context.Context, values *scrubbers) func([]byte) ([]byte, error) {
	return func(message []byte) ([]byte, error) {
		if message = values.fixed.Bytes(message); !x.filters() {
			return message, nil
		}
		return x.gate.proxy.filterPiece(ctx, message, protobuf)
	}
}

// cleanFrames goes message by message, so that none waits for the next.
func cleanFrames(source io.Reader, header http.Header, share *share, clean func([]byte) ([]byte, error)) io.Reader {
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
		if message, err = clean(message); err != nil {
			return nil, err
		}
		return append(binary.BigEndian.AppendUint32([]byte{prefix[0] &^ compressed}, uint32(len(message))), message...), nil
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
