package egress

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/gatehouse/gatehouse/classifiers"
)

// textPiece is how much text is filtered at once. A code is known by the words
// around it, so text is not passed on line by line.
const textPiece = 1 << 20

// filter removes one-time codes and reset links from the owner's data.
func (x *exchange) filter(ctx context.Context, source io.Reader, format format) io.Reader {
	var pending []byte
	cutter, share := cutter{format: format}, x.share()
	return &pieces{next: func() ([]byte, error) {
		if err := share.hold(len(pending)); err != nil {
			return nil, err
		}
		pending = slices.Grow(pending, max(2048, min(len(pending), memoryBody)))
		n, err := source.Read(pending[len(pending):cap(pending)])
		pending = pending[:len(pending)+n]
		ended := err == io.EOF
		var out []byte
		for len(pending) > 0 {
			end := cutter.cut(pending)
			if end == 0 && !ended {
				break
			} else if end == 0 {
				end = len(pending)
			}
			piece, err := x.gate.proxy.filterPiece(ctx, pending[:end:end], format)
			if err != nil {
				return nil, err
			}
			out, pending = append(out, piece...), pending[end:]
		}
		return out, err
	}}
}

// cutter finds the end of a piece, looking at each byte once.
type cutter struct {
	format            format
	seen, depth       int
	inString, escaped bool
}

// cut returns the length of the first whole piece of data, or 0.
func (c *cutter) cut(data []byte) int {
	if c.format == markup || c.format == plainText {
		if len(data) < textPiece {
			return 0
		}
		for _, gap := range []string{"\n\n", "\n", " ", ""} {
			if i := bytes.LastIndex(data[len(data)/2:], []byte(gap)); i >= 0 {
				return len(data)/2 + i + len(gap)
			}
		}
	}
	for i := c.seen; i < len(data); i++ {
		if c.format == events && endsEvent(data[:i+1]) || c.format == jsonValues && c.endsValue(data[i]) {
			*c = cutter{format: c.format}
			return i + 1
		}
	}
	c.seen = len(data)
	return 0
}

func endsEvent(data []byte) bool {
	last := data[len(data)-1]
	return last <= '\r' && (bytes.HasSuffix(data, []byte("\n\n")) || bytes.HasSuffix(data, []byte("\n\r\n")) || bytes.HasSuffix(data, []byte("\r\r")))
}

// endsValue only counts brackets. Whether the piece is JSON is found out later.
func (c *cutter) endsValue(b byte) bool {
	switch {
	case c.escaped:
		c.escaped = false
	case c.inString:
		c.escaped, c.inString = b == '\\', b != '"'
	case b == '"':
		c.inString = true
	case b == '{' || b == '[':
		c.depth++
	case b == '}' || b == ']':
		c.depth--
		return c.depth == 0
	case b == '\n':
		return c.depth == 0
	}
	return false
}

func (p *Proxy) filterPiece(ctx context.Context, piece []byte, format format) (out []byte, err error) {
	if len(piece) <= textPiece {
		return removeCodes(piece, format), nil
	}
	err = p.inTurn(ctx, func() error {
		out = removeCodes(piece, format)
		return nil
	})
	return out, err
}

// removeCodes returns the very bytes that it was given if they hold no code.
func removeCodes(piece []byte, format format) []byte {
	if len(bytes.TrimSpace(piece)) == 0 {
		return piece
	}
	message := classifiers.Message{}
	switch format {
	case events:
		return filterEvent(piece)
	case protobuf:
		return filterMessage(piece, 0)
	case jsonValues:
		if filtered, removed, err := classifiers.RemoveCodesJSON(piece); err == nil && removed == 0 {
			return piece
		} else if err == nil {
			return filtered
		}
		fallthrough
	case plainText:
		message.Text = string(piece)
	default:
		message.HTML = string(piece)
	}
	if filtered, removed := classifiers.RemoveCodes(message); len(removed) > 0 {
		if format == markup {
			return []byte(filtered.HTML)
		}
		return []byte(filtered.Text)
	}
	return piece
}

func filterEvent(event []byte) []byte {
	var fields []byte
	var data [][]byte
	for line := range bytes.FieldsFuncSeq(event, func(c rune) bool { return c == '\r' || c == '\n' }) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, bytes.TrimPrefix(value, []byte(" ")))
		} else {
			fields = append(append(fields, line...), '\n')
		}
	}
	text := bytes.Join(data, []byte("\n"))
	filtered := removeCodes(text, jsonValues)
	if bytes.Equal(filtered, text) {
		return event
	}
	for line := range bytes.SplitSeq(filtered, []byte("\n")) {
		fields = slices.Concat(fields, []byte("data: "), line, []byte("\n"))
	}
	return append(fields, '\n')
}
