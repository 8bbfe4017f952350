package egress

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/egress/scrub"
)

const errPart = ownError("that part of the response cannot be checked for credentials; ask for the whole, or by GET for one Range")

// byteRange is the bytes from start up to end. A negative start counts from the file's end.
type byteRange struct{ start, end int64 }

// rangeHeaders ask for a byte range. The first is Azure's, and wins there.
var rangeHeaders = [...]string{"X-Ms-Range", "Range"}

// sendMindingRanges keeps a credential or a code from being fetched in
// harmless-looking pieces. A part of a binary file is fetched with a margin,
// which is scrubbed with it and then cut off. Text comes whole.
func (x *exchange) sendMindingRanges(ctx context.Context, flow flows, values *scrubbers) (*http.Response, error) {
	repeatable := x.r.Method == http.MethodGet && !x.partial && !x.hasEffect()
	var wanted byteRange
	if repeatable {
		wanted = x.widenRange(int64(values.fixed.Span()))
	}
	response, err := x.send(ctx, flow, values)
	if err != nil || !isByteRange(response) {
		return response, err
	}
	if !x.isText(response) && narrow(response, wanted, values.fixed) || takeAsWhole(response) {
		return response, nil
	}
	if response.Body.Close(); !repeatable {
		return nil, errPart
	}
	for _, name := range rangeHeaders {
		delete(x.header, name)
	}
	if response, err = x.send(ctx, flow, values); err == nil && isByteRange(response) { // it was asked for in some other way
		response.Body.Close()
		return nil, errPart
	}
	return response, err
}

// widenRange adds a margin to the request's range, and gives that as it was, or an empty one.
func (x *exchange) widenRange(margin int64) byteRange {
	for _, name := range rangeHeaders {
		text, inBytes := strings.CutPrefix(x.header.Get(name), "bytes=")
		from, to, dashed := strings.Cut(text, "-")
		if !inBytes || !dashed {
			continue
		}
		first, firstErr := strconv.ParseUint(from, 10, 62)
		last, lastErr := strconv.ParseUint(to, 10, 62)
		wanted, wide := byteRange{int64(first), math.MaxInt64}, fmt.Sprint(max(0, int64(first)-margin), "-")
		switch {
		case firstErr == nil && to == "":
		case firstErr == nil && lastErr == nil && first <= last:
			wanted.end, wide = int64(last)+1, fmt.Sprint(wide, int64(last)+margin)
		case from == "" && lastErr == nil && last > 0:
			wanted.start, wide = -int64(last), fmt.Sprint(-int64(last)-margin)
		default:
			continue
		}
		x.header = x.header.Clone() // an approval may hold the client's
		x.header.Set(name, "bytes="+wide)
		return wanted
	}
	return byteRange{}
}

// isByteRange is false of the 206 with which some APIs give a page of whole records.
func isByteRange(response *http.Response) bool {
	has := func(name, word string) bool {
		return strings.Contains(strings.ToLower(response.Header.Get(name)), word)
	}
	return response.StatusCode == http.StatusPartialContent && (has("Content-Range", "bytes") || has("Content-Type", "byteranges"))
}

// isText is true of whatever can be checked only as a whole.
func (x *exchange) isText(response *http.Response) bool {
	body, format := x.formatOf(response.Header, response.Body)
	replaceBody(response, body)
	return format != opaque || response.Header["Content-Encoding"] != nil
}

func replaceBody(response *http.Response, body io.Reader) {
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
}

// contentRange gives the part that a response holds, and the size of the whole.
func contentRange(response *http.Response) (got byteRange, size int64, ok bool) {
	_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &got.start, &got.end, &size)
	got.end++
	return got, size, err == nil && 0 <= got.start && got.start < got.end && got.end <= size
}

// takeAsWhole makes an ordinary response of a range that leaves nothing out.
func takeAsWhole(response *http.Response) bool {
	got, size, ok := contentRange(response)
	if ok = ok && got == (byteRange{0, size}); ok {
		response.StatusCode = http.StatusOK
	}
	return ok
}

// narrow scrubs a response and cuts it down to what was wanted, if it has the margins for that.
func narrow(response *http.Response, wanted byteRange, scrubber *scrub.Scrubber) bool {
	got, size, ok := contentRange(response)
	if !ok || wanted.end == 0 {
		return false
	}
	if wanted.start < 0 {
		wanted.start = max(0, size+wanted.start)
	}
	margin, header := int64(scrubber.Span()), response.Header
	if wanted.end = min(wanted.end, size); got.end < size {
		wanted.end = min(wanted.end, got.end-margin) // a server may give less than it was asked for
	}
	switch {
	case wanted.start >= size: // as when a finished download is resumed
		response.StatusCode, response.ContentLength = http.StatusRequestedRangeNotSatisfiable, 0
		header.Set("Content-Range", fmt.Sprint("bytes */", size))
	case got.start > max(0, wanted.start-margin) || wanted.start >= wanted.end:
		return false
	default:
		response.ContentLength = wanted.end - wanted.start
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", wanted.start, wanted.end-1, size))
	}
	header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	if got != wanted {
		delete(header, "Content-Md5")
		delete(header, "Content-Digest")
	}
	// The last margin is read too, so that the connection can be used again.
	body := scrubber.Reader(response.Body)
	replaceBody(response, io.MultiReader(skip(body, wanted.start-got.start), io.LimitReader(body, response.ContentLength), skip(body, margin+1)))
	return true
}

// skip is an empty reader that, when it is read, drops bytes of source.
func skip(source io.Reader, n int64) io.Reader {
	return &pieces{next: func() ([]byte, error) {
		_, err := io.CopyN(io.Discard, source, n)
		return nil, cmp.Or(err, io.EOF)
	}}
}
