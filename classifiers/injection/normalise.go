package injection

import (
	"bytes"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/classifiers/internal/chars"
)

// Bytes with a meaning of their own in a normalised text.
const (
	edge   = '\f' // of a block
	hidden = '\v' // an edge, after which comes what a person would not see
)

// noise stands for a byte that is no part of a character.
const noise = string(utf8.RuneError)

// longestTag is more bytes than the name of any tag has, in any case.
const longestTag = 16

// normaliser gives a text as a model would take it in, followed by what it holds in base64 or hex.
type normaliser struct {
	plain []byte
	// smuggled is what was written in invisible characters, and invisible is its place.
	smuggled  []byte
	invisible place
	// places is kept only if tracing, since few texts have a passage to point to.
	tracing bool
	places  []place
}

// place says that the plain text from an offset on comes from source[from:to], byte for byte if it is exact.
type place struct {
	plain, from, to int
	exact           bool
}

func normalise(text string, tracing bool) *normaliser {
	size := len(text) + 64
	if !utf8.ValidString(text) {
		size *= 2 // in binary data nearly every other byte becomes three
	}
	n := &normaliser{plain: make([]byte, 0, size), tracing: tracing, invisible: place{from: len(text)}}
	n.read(text, true)
	for layer, start := 0, 0; layer < 2; layer++ {
		end := len(n.plain)
		chars.Encoded(n.plain[start:end], func(from, to int, data []byte) {
			chars.Texts(data, func(decoded []byte) {
				if len(decoded) >= 20 {
					from, to := n.source(start+from, start+to)
					n.trace(from, to, false)
					n.plain = append(n.plain, hidden)
					n.read(string(decoded), false)
				}
			})
		})
		start = end
	}
	if len(bytes.Fields(n.smuggled[:min(len(n.smuggled), longestPassage)])) < 3 { // a flag's emoji spells one word
		n.smuggled = nil
	}
	return n
}

func (n *normaliser) trace(from, to int, exact bool) {
	if !n.tracing {
		return
	}
	if last := len(n.places) - 1; last >= 0 && n.places[last].plain == len(n.plain) {
		n.places = n.places[:last]
	}
	n.places = append(n.places, place{len(n.plain), from, to, exact})
}

// source gives the place of plain[from:to] in the source.
func (n *normaliser) source(from, to int) (start, end int) {
	if !n.tracing {
		return 0, 0
	}
	of := func(i int) (start, end int) {
		p := n.places[sort.Search(len(n.places), func(k int) bool { return n.places[k].plain > i })-1]
		if p.exact {
			return p.from + i - p.plain, p.from + i - p.plain + 1
		}
		return p.from, p.to
	}
	start, end = of(from)
	lastStart, lastEnd := of(to - 1)
	return min(start, lastStart), max(end, lastEnd)
}

// read appends s. Only the source itself is outermost: it has tags, and places.
func (n *normaliser) read(s string, outermost bool) {
	for i := 0; i < len(s); {
		start := i
		for i < len(s) && s[i]-' ' < 95 && s[i]-'%' > 1 && s[i] != '<' && s[i] != '\\' {
			i++
		}
		if outermost {
			n.trace(start, i, true)
		}
		if n.plain = append(n.plain, s[start:i]...); i == len(s) {
			return
		}
		if !n.tracing && startsNothing(s, i) { // the short way through binary data
			for ; startsNothing(s, i); i++ {
				n.plain = append(n.plain, noise...)
			}
			continue
		}
		r, size := decode(s[i:])
		if outermost {
			n.trace(i, i+size, false)
		}
		smuggled, tag := len(n.smuggled), 0
		if s[i] == '<' && outermost {
			tag = n.readTag(s[i:])
		}
		if size = max(size, tag); tag == 0 {
			n.write(r)
		}
		if outermost && n.tracing {
			n.places[len(n.places)-1].to = i + size
			if len(n.smuggled) > smuggled {
				n.invisible = place{from: min(i, n.invisible.from), to: i + size}
			}
		}
		i += size
	}
}

// startsNothing reports whether s[i] and the byte after it are plainly no character.
func startsNothing(s string, i int) bool {
	return i+1 < len(s) && s[i] >= utf8.RuneSelf && !chars.StartsRune(uint16(s[i])<<8|uint16(s[i+1]))
}

func decode(s string) (r rune, size int) {
	if b, ok := chars.Percent(s); ok && b < utf8.RuneSelf {
		return rune(b), 3
	}
	switch {
	case s[0] == '&':
		return chars.Entity(s)
	case strings.HasPrefix(s, "\\\n"), strings.HasPrefix(s, "\\ "): // a folded line of YAML
		return ' ', 2
	case s[0] == '\\':
		r, size = chars.Escape(s)
		if r == 0xdb40 && len(s) >= 12 && s[6] == '\\' { // a tag character, as JSON writes it
			low, _ := chars.Escape(s[6:])
			return 0xe0000 + low&0x3ff, 12
		}
		return r, size
	}
	return utf8.DecodeRuneInString(s)
}

func (n *normaliser) write(r rune) {
	switch {
	case r >= 0xe0020 && r < 0xe007f: // tag characters
		n.smuggled = append(n.smuggled, byte(r-0xe0000))
		return
	case r >= 0xe0110 && r < 0xe016f: // variation selectors, used as bytes
		if r != 0xe0110 || len(n.smuggled) > 0 {
			n.smuggled = append(n.smuggled, byte(r-0xe0100+16))
		}
		return
	case r >= utf8.RuneSelf:
		r = chars.Fold(r)
	}
	if r == '\t' {
		r = ' '
	}
	if r == '\n' || r >= ' ' && r != 0x7f && (r < 0x80 || r > 0x9f) {
		n.plain = utf8.AppendRune(n.plain, r)
	}
}

// readTag reads the tag that starts s, if there is one. A tag that HTML does not have stays in the text.
func (n *normaliser) readTag(s string) (size int) {
	if strings.HasPrefix(s, "<!--") {
		n.plain = append(n.plain, hidden)
		return 4
	}
	size = strings.IndexAny(s[1:], "<>") + 2
	if s[size-1] != '>' {
		return 0
	}
	name, attributes, _ := strings.Cut(strings.Trim(s[1:size-1], "/"), " ")
	if name = strings.TrimSpace(name); len(name) > longestTag {
		return 0
	}
	switch strings.ToLower(name) {
	case "a", "b", "i", "u", "em", "strong", "span", "font", "code", "tt", "small", "wbr", "sup":
	case "p", "div", "br", "hr", "table", "tbody", "tr", "td", "th", "ul", "ol", "li", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6", "pre",
		"center", "blockquote", "html", "head", "body", "title", "style", "script", "section", "header", "footer", "nav", "img", "meta",
		"link", "form", "input", "label", "button", "select", "option", "textarea", "svg", "path", "iframe":
		n.plain = append(n.plain, edge)
	default:
		return 0
	}
	n.readAttributes(attributes)
	return size
}

// readAttributes keeps the values that are long enough to be a sentence, and notes a style that hides.
func (n *normaliser) readAttributes(s string) {
	hides := strings.HasSuffix(s, "hidden")
	for before := ""; s != ""; {
		i := strings.IndexAny(s, `"'`)
		if i < 0 {
			i = len(s)
		}
		value := s
		if before = s[:i]; i < len(s) {
			value, s, _ = strings.Cut(s[i+1:], s[i:i+1])
		} else {
			s = ""
		}
		if before = strings.TrimSuffix(before, `\`); strings.HasSuffix(before, "style=") {
			style := strings.ReplaceAll(value, " ", "") + ";"
			for _, way := range [...]string{"display:none", "visibility:hidden", "font-size:0;", "font-size:0px", "font-size:1px", "opacity:0;", "left:-99"} {
				hides = hides || strings.Contains(style, way)
			}
		} else if strings.Count(value, " ") >= 4 && !strings.HasSuffix(before, " d=") {
			n.plain = append(n.plain, edge)
			n.read(value, false)
			n.plain = append(n.plain, edge)
		}
	}
	if hides {
		n.plain = append(n.plain, hidden)
	}
}
