package egress

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
)

// mark taints the task if it is about to get the owner's data.
func (x *exchange) mark(s *swaps) error {
	name := s.private()
	if name != "" && x.gate.cell.Task.Taint("read from "+x.host+" with "+name) != nil {
		return ownError("the audit log cannot be written; the owner has to free some disk space")
	}
	return nil
}

func (x *exchange) respond(ctx context.Context, response *http.Response, values *scrubbers) error {
	if err := x.mark(&x.swaps); err != nil {
		return err
	}
	x.noteHanded(response)
	header, body := response.Header, io.Reader(response.Body)
	if values != nil && x.r.Method != http.MethodHead && response.ContentLength != 0 {
		var err error
		if body, err = x.clean(ctx, response, values); err != nil {
			return err
		}
	}
	dropHopByHop(header)
	if len(response.Trailer) > 0 && x.r.ProtoMajor == 1 {
		delete(header, "Content-Length") // HTTP/1.1 has trailers only after chunks
	}
	out := x.w.Header()
	out["Content-Type"], out["Date"] = nil, nil // or net/http makes them up
	x.copyHeader(out, "", header, values)
	x.w.WriteHeader(response.StatusCode)

	// A server may answer our hanging up by ending its response in good order.
	if err := x.stream(body, response.ContentLength); err != nil || ctx.Err() != nil {
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
	x.copyHeader(out, http.TrailerPrefix, response.Trailer, values)
	return nil
}

// clean returns a body without the owner's credentials and, if it is the
// owner's data, without codes. It puts the header right to match.
func (x *exchange) clean(ctx context.Context, response *http.Response, values *scrubbers) (io.Reader, error) {
	header := response.Header
	body, err := inspect.Decoder(response.Body, header["Content-Encoding"])
	if errors.Is(err, io.EOF) {
		return http.NoBody, nil
	} else if err != nil {
		return nil, ownError("the response is in an encoding that cannot be checked for credentials; ask the server for gzip or none")
	}
	changed := body != io.Reader(response.Body)
	format, part := opaque, isByteRange(response)
	if !part {
		body, format = x.formatOf(header, body)
	}
	switch {
	case format == frames:
		body, changed = cleanFrames(body, header, x.share(), x.messageCleaner(ctx, values)), true
	case part: // which was scrubbed before it was cut to size
	case format == protobuf, format == opaque && response.ContentLength > memoryBody:
		body = values.fixed.Reader(body)
	case format == jsonValues:
		body, changed = values.json.Reader(body), changed || !values.json.SameLength()
	default:
		body, changed = values.text.Reader(body), changed || !values.text.SameLength()
	}
	if x.filters() && format != opaque && format != frames {
		body, changed = x.filter(ctx, body, format), true
	}
	if changed {
		for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Digest", "Content-Digest", "Repr-Digest"} {
			delete(header, name)
		}
	}
	return body, nil
}

func (x *exchange) copyHeader(to http.Header, prefix string, from http.Header, values *scrubbers) {
	for name, list := range from {
		// HTTP/3 has no way out, and a session's cookie is a credential.
		if name == "Alt-Svc" || name == "Set-Cookie" && len(x.swaps.used) > 0 {
			continue
		}
		if values != nil {
			if lower := strings.ToLower(name); values.text.String(lower) != lower {
				continue
			}
			for i := range list {
				list[i] = values.text.String(list[i])
			}
		}
		to[prefix+name] = list
	}
}

// stream passes each piece on as it comes. The last is left to
// go with the end of the response, so that a short one takes a single write.
func (x *exchange) stream(body io.Reader, length int64) error {
	if length > 4*bulkSize {
		return x.download(body)
	}
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	flusher := x.w.(http.Flusher)
	if length < 0 {
		flusher.Flush()
	}
	for {
		n, err := body.Read(buffer[:])
		if n > 0 {
			if _, err := x.w.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		}
		if flusher.Flush(); err != nil {
			return err
		}
	}
}
