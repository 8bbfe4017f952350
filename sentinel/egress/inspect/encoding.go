package inspect

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// ErrEncoding says that content is encoded in a way that cannot be undone here.
var ErrEncoding = errors.New("an unknown content encoding")

// ErrTooLong says that content is past its limit.
var ErrTooLong = errors.New("too long to inspect")

const maxLayers = 3

// Decoder undoes the encodings of a Content-Encoding header. It returns source
// itself if there are none.
func Decoder(source io.Reader, header []string) (io.Reader, error) {
	layers := strings.FieldsFunc(strings.ToLower(strings.Join(header, ",")), func(c rune) bool { return c == ',' || c == ' ' })
	if len(layers) > maxLayers {
		return nil, ErrEncoding
	}
	var err error
	for _, layer := range slices.Backward(layers) {
		switch layer {
		case "identity":
		case "gzip", "x-gzip":
			source, err = gzip.NewReader(source)
		case "deflate":
			source, err = inflate(bufio.NewReader(source))
		case "zstd":
			// With a concurrency of one it starts no goroutine, and needs no closing.
			source, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(8<<20))
		default:
			err = ErrEncoding
		}
		if err != nil {
			return nil, err
		}
	}
	return source, nil
}

// inflate takes deflate with or without its zlib wrapper, since servers send both.
func inflate(source *bufio.Reader) (io.Reader, error) {
	if head, _ := source.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(source)
	}
	return flate.NewReader(source), nil
}

// Decode undoes the encodings of a whole body, to at most limit bytes.
func Decode(body []byte, header []string, limit int64) ([]byte, error) {
	source, err := Decoder(bytes.NewReader(body), header)
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(source, limit+1))
	if int64(len(plain)) > limit {
		return nil, ErrTooLong
	}
	return plain, err
}
