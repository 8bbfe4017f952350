package browser

import (
	"fmt"
	"strings"
	"testing"
)

const counter = `<button onclick="n.innerText++">Count</button><p id="n">0</p>`

// article is about the size of a long encyclopaedia page: 12,000 nodes and 1,500 links.
func article() string {
	var html strings.Builder
	for i := range 500 {
		fmt.Fprintf(&html, `<section class="part"><h2 id="s%d">Part %[1]d</h2><p>Tea is <a href="/a/%[1]d">a drink</a> that is made by <i>steeping</i>
			the leaves of <a href="/b/%[1]d" title="A plant">a shrub</a> in hot water, as it has been for a very long time.<sup><a href="#s1">[%[1]d]</a></sup></p>
			<ul><li><span>Green</span><li><span>Black</span></ul></section>`, i)
	}
	return html.String()
}

func BenchmarkPage(b *testing.B) {
	r := newRig(b)
	for _, page := range [][2]string{{"small", counter}, {"large", counter + article()}} {
		r.show(page[1])
		ref := r.ref("Count")
		b.Run(page[0]+"/snapshot", func(b *testing.B) {
			for b.Loop() {
				r.ok("browser.snapshot", "full", true)
			}
		})
		b.Run(page[0]+"/click", func(b *testing.B) {
			for b.Loop() {
				r.has(r.ok("browser.click", "ref", ref).Changes, "+ ")
			}
		})
	}
}

// BenchmarkFirstPage includes the start of Chromium.
func BenchmarkFirstPage(b *testing.B) {
	r := newRig(b)
	for b.Loop() {
		r.show(counter)
		b.StopTimer()
		r.session.turn.Lock()
		r.session.chromium.stop()
		r.session.turn.Unlock()
		b.StartTimer()
	}
}
