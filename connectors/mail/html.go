package mail

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// htmlText turns HTML into text, with each link as "label <URL>". It builds no
// tree, so that time stays linear however the tags are nested.
func htmlText(source []byte) string {
	var w textWriter
	tokens := html.NewTokenizer(bytes.NewReader(source))
	for hidden := false; ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			w.endLink()
			return w.out.String()
		case html.TextToken:
			if !hidden {
				w.text(string(tokens.Text()))
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			tag, opens := tokens.Token(), kind != html.EndTagToken
			switch hidden = false; tag.DataAtom {
			case atom.Script, atom.Style, atom.Title:
				hidden = opens
			case atom.Noscript, atom.Iframe, atom.Noframes:
				tokens.NextIsNotRawText()
			default:
				w.tag(tag, opens)
			}
		}
	}
}

type textWriter struct {
	out strings.Builder
	// gap is the white space that the next word needs before it.
	gap        string
	pre        bool
	href       string
	labelStart int
}

func (w *textWriter) tag(tag html.Token, opens bool) {
	switch tag.DataAtom {
	case atom.A:
		w.endLink()
		w.href, w.labelStart = strings.Join(strings.Fields(attribute(tag, "href")), ""), w.out.Len()
	case atom.Img:
		if alt := attribute(tag, "alt"); alt != "" {
			w.text(" " + alt + " ")
		}
	case atom.Br:
		w.lineBreak()
	case atom.Td, atom.Th:
		w.widen("\t")
	case atom.Li:
		if w.widen("\n"); opens {
			w.text("- ")
		}
	case atom.Div, atom.Tr, atom.Dt, atom.Dd, atom.Center:
		w.widen("\n")
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Table, atom.Ul, atom.Ol, atom.Blockquote, atom.Hr,
		atom.Section, atom.Article, atom.Header, atom.Footer:
		w.widen("\n\n")
	case atom.Pre:
		w.widen("\n\n")
		w.pre = opens
	}
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func (w *textWriter) endLink() {
	label := strings.TrimSpace(w.out.String()[w.labelStart:])
	if w.href != "" && w.href[0] != '#' && label != strings.TrimPrefix(w.href, "mailto:") {
		after := w.gap
		if label != "" {
			w.gap = " "
		}
		w.text("<" + w.href + ">")
		w.gap = after
	}
	w.href = ""
}

// widen asks for a gap. Of several in a row the widest counts.
func (w *textWriter) widen(gap string) {
	const order = " \t\n"
	if w.gap == "" || len(gap) > len(w.gap) || strings.Index(order, gap[:1]) > strings.Index(order, w.gap[:1]) {
		w.gap = gap
	}
}

func (w *textWriter) lineBreak() {
	if w.gap == "\n" {
		w.widen("\n\n")
	}
	w.widen("\n")
}

func (w *textWriter) text(text string) {
	for _, r := range text {
		switch {
		case r == '\n' && w.pre:
			w.lineBreak()
		case unicode.IsSpace(r):
			w.widen(" ")
		default:
			if w.out.Len() > 0 {
				w.out.WriteString(w.gap)
			}
			w.gap = ""
			w.out.WriteRune(r)
		}
	}
}
