package policy

import (
	"encoding/hex"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// readings are the ways in which servers read one path. Patterns are read in
// the same ways, so that an escape means the same on both sides.
type readings struct {
	// strict is unescaped once, except for %2F, which stays inside its segment.
	strict string
	// loose is as the most forgiving server has it: unescaped again and again,
	// with backslashes for slashes, and without ;parameters or empty segments.
	loose string
	// folded is loose in lower case.
	folded string
	// climbs says that some server might find a ".." in it, and so end up anywhere.
	climbs bool
}

// maxEscapes is how many layers of escapes are undone. More count as a climb.
const maxEscapes = 3

func readPath(wire string) readings {
	if !strings.HasPrefix(wire, "/") {
		wire = "/" + wire
	}
	r, loose := readings{strict: unescape(wire, true)}, wire
	if strings.ContainsAny(wire, "%\\;") {
		for range maxEscapes {
			loose = unescape(loose, false)
		}
		r.climbs = unescape(loose, false) != loose
		segments := strings.Split(strings.ReplaceAll(loose, `\`, "/"), "/")
		for i := range segments {
			segments[i], _, _ = strings.Cut(segments[i], ";")
		}
		loose = strings.Join(segments, "/")
	}
	r.climbs = r.climbs || climbs(loose)
	r.loose = path.Clean(loose)
	r.folded = strings.ToLower(r.loose)
	return r
}

// LoosePath is a path as the most forgiving server would read it, in lower
// case. If it climbs, some server might take it for any other path.
func LoosePath(wire string) (loose string, climbs bool) {
	r := readPath(wire)
	return r.folded, r.climbs
}

// climbs also counts "..." and ".. ", which Windows trims, and a ".." that ends
// where a second parser or a C string would.
func climbs(loose string) bool {
	if !strings.Contains(loose, "..") {
		return false
	}
	for segment := range strings.SplitSeq(loose, "/") {
		if end := strings.IndexAny(segment, "\x00?#"); end >= 0 {
			segment = segment[:end]
		}
		if strings.Contains(segment, "..") && strings.Trim(segment, ". \t\r\n") == "" {
			return true
		}
	}
	return false
}

// unescape differs from url.PathUnescape in passing over a broken escape, as
// servers do.
func unescape(text string, keepSlashes bool) string {
	if !strings.Contains(text, "%") {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		var value [1]byte
		if text[i] != '%' || i+3 > len(text) {
			plain = append(plain, text[i])
		} else if _, err := hex.Decode(value[:], []byte(text[i+1:i+3])); err != nil {
			plain = append(plain, '%')
		} else if i += 2; keepSlashes && value[0] == '/' {
			plain = append(plain, "%2F"...)
		} else {
			plain = append(plain, value[0])
		}
	}
	return string(plain)
}

// certainlyCovers reports whether a pattern covers a path in every reading.
func (pattern *readings) certainlyCovers(p *readings) bool {
	return !p.climbs && doublestar.MatchUnvalidated(pattern.strict, p.strict) && doublestar.MatchUnvalidated(pattern.loose, p.loose)
}

// mightCover reports whether a pattern covers a path in some reading.
func (pattern *readings) mightCover(p *readings) bool {
	return p.climbs || doublestar.MatchUnvalidated(pattern.folded, p.folded) ||
		doublestar.MatchUnvalidated(strings.ToLower(pattern.strict), strings.ToLower(p.strict))
}
