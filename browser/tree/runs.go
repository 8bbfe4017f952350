package tree

import "strings"

// Seam is put where two elements' digits meet, as in a price with raised
// cents, so that they are not read as one number.
const Seam = "¦"

// Runs is the text that a sighted person reads, one block or table cell at a
// time. It has no labels for screen readers and nothing that is struck out, and
// it takes no notice of aria-hidden.
func (p *Page) Runs() []string {
	r := runs{least: p.least}
	r.add(p.Top.Root)
	r.flush()
	return r.done
}

type runs struct {
	least sight
	done  []string
	run   strings.Builder
}

func (r *runs) add(n *Node) {
	if n.IsField() || n.Editable() { // an agent can write there
		return
	}
	if n.isBlock() || n.Role == "button" {
		r.flush()
		defer r.flush()
	}
	if n.blank() || n.text != "" && n.sight >= r.least && !n.struck {
		if run := r.run.String(); run != "" && isDigit(run[len(run)-1]) && isDigit(n.text[0]) {
			r.run.WriteString(Seam)
		}
		r.run.WriteString(n.text)
	}
	for _, child := range n.Children {
		r.add(child)
	}
}

func (r *runs) flush() {
	if run := tidy(r.run.String()); run != "" {
		r.done = append(r.done, run)
	}
	r.run.Reset()
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// Headings is the visible text of the page's headings.
func (p *Page) Headings() []string {
	var headings []string
	for n := range p.Top.Root.all() {
		if headingLevel(n) > 0 {
			headings = append(headings, n.content(p.least))
		}
	}
	return headings
}
