package tree

import (
	"slices"
	"strings"
)

const maxCovers = 200

// cover is an opaque box that is laid over a page's flow.
type cover struct {
	*Node
	area box // what is left of its box after clipping
}

func (v view) noteCover(n *Node) {
	opaque := n.sight == seen && n.style.background.alpha*v.opacity == 1 && !v.shaped
	if opaque && n.style.position == "absolute" && n.Tag != "#text" && len(n.Frame.covers) < maxCovers {
		n.Frame.covers = append(n.Frame.covers, cover{n, v.clip.intersect(n.box)})
	}
}

// hides is false for text that scrolling would bring out from under the cover.
func (c cover) hides(text *Node) bool {
	return c.paint > text.paint && c.plane == text.plane && c.area.intersect(text.box) == text.box &&
		text.Closest(func(n *Node) bool { return n == c.Node }) == nil
}

// Uncovered is the page with its covered text put back, or p itself if it has
// none. An agent can open a menu over a saved card, or over the words that mark
// a code, so no guard may go by what is left in sight.
func (p *Page) Uncovered() *Page {
	if !p.covers {
		return p
	}
	whole := *p
	whole.least, whole.covers = covered, false
	return &whole
}

// hideCovered leaves covered text out. A covered control keeps its ref and its
// name, so that a click on it can say what is in the way.
func (p *Page) hideCovered(frame *Frame) {
	if len(frame.covers) == 0 {
		return
	}
	for _, n := range frame.nodes {
		if n.sight == seen && strings.TrimSpace(n.text) != "" && slices.ContainsFunc(frame.covers, func(c cover) bool { return c.hides(n) }) {
			n.sight, p.covers = covered, true
			p.Hidden++
		}
	}
}
