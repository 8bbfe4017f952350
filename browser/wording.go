package browser

import (
	"strings"

	"github.com/gatehouse/gatehouse/browser/tree"
	"github.com/gatehouse/gatehouse/classifiers"
)

// wording is what an agent may be told of a page: its text without one-time
// codes and sign-in links.
//
// Sentinel filters every reply too, but knows a code only by the words around
// it. A search, a cut or a list of changes leaves those out, so each starts
// from text that was filtered while it was whole.
type wording struct {
	url, title string
	lines      []string
	names      []string // of the page's controls, in their order
	// rendered is the tree before the filter.
	rendered string
}

func wordingOf(page *tree.Page, rendered string) wording {
	w := wording{url: page.Top.URL, names: make([]string, len(page.Controls)), rendered: rendered}
	labels := []*string{&w.url}
	for i, control := range page.Controls {
		w.names[i], labels = control.Name, append(labels, &w.names[i])
	}
	w.title, rendered = withoutCodes(page.Top.Title, rendered, labels)
	w.lines = strings.Split(rendered, "\n")
	return w
}

// withoutCodes filters a page and, in place, pieces that were taken from it.
func withoutCodes(title, rendered string, pieces []*string) (string, string) {
	classifiers.RemoveCodesFrom(&title, []*string{&rendered}, pieces)
	return title, rendered
}
