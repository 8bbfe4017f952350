package egress

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

func asIs(text string) string { return text }

// fillHeader edits the header that is to go out.
func (s *swaps) fillHeader(header http.Header, values *scrubbers) {
	if cookies, ok := header["Cookie"]; ok && len(s.guarded) > 0 {
		header.Set("Cookie", s.ownCookies(strings.Join(cookies, ";")))
		if header.Get("Cookie") == "" {
			header.Del("Cookie")
		}
	}
	for _, name := range s.headers {
		for i, value := range header[name] {
			if login, ok := cutBasic(value); ok {
				header[name][i] = "Basic " + base64.StdEncoding.EncodeToString([]byte(values.swap(login, asIs)))
			} else {
				header[name][i] = values.swap(value, asIs)
			}
		}
	}
}

func (s *swaps) fillPath(wire string, values *scrubbers) string {
	if s.inPath == nil {
		return wire
	}
	value, _ := inSlot(s.inPath.PathSlot, wire)
	start := strings.Index(s.inPath.PathSlot, "{}")
	return wire[:start] + values.swap(s.inPath.Surrogate, url.PathEscape) + wire[start+len(value):]
}

// fill applies edits to a text of which section gives stretches.
func fill(edits []edit, size int64, section func(from, to int64) io.Reader, values *scrubbers) (filled io.Reader, newSize int64) {
	if len(edits) == 0 {
		return section(0, size), size
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var pieces []io.Reader
	done, newSize := int64(0), size
	for _, e := range edits {
		if int64(e.start) >= done { // a body that is two things at once may have overlaps
			text := e.where.Spell(values.swap(e.value, asIs))
			pieces = append(pieces, section(done, int64(e.start)), strings.NewReader(text))
			done, newSize = int64(e.end), newSize+int64(len(text)-(e.end-e.start))
		}
	}
	return io.MultiReader(append(pieces, section(done, size))...), newSize
}

func fillText(edits []edit, text string, values *scrubbers) string {
	if len(edits) == 0 {
		return text
	}
	filled, _ := fill(edits, int64(len(text)), func(from, to int64) io.Reader { return strings.NewReader(text[from:to]) }, values)
	data, _ := io.ReadAll(filled) // it reads only memory
	return string(data)
}
