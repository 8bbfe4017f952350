package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

// fields takes controls' names and their values in turn.
func (r *rig) fields(pairs ...string) (entries []entry) {
	for pair := range slices.Chunk(pairs, 2) {
		entries = append(entries, entry{r.ref(pair[0]), pair[1]})
	}
	return entries
}

func (r *rig) hangAfter(limit time.Duration) {
	r.session.turn.Lock()
	defer r.session.turn.Unlock()
	r.session.hungAfter = limit
}

func TestFillHoverAndWait(t *testing.T) {
	r := newRig(t)

	r.run("a form in one proposal", func(t *testing.T) {
		r.show(`<form action="/sent"><input name="n" aria-label="Name"><select name="s" aria-label="Size"><option>S<option>M</select>
			<label><input type="checkbox" name="g"> Gift</label><label><input type="checkbox" name="w" checked> Wrap</label>
			<label><input type="checkbox" name="x" checked> News</label><label><input type="radio" name="p" value="air"> Air</label>
			<input type="date" name="d" aria-label="Day"><button>Send</button></form>`)
		fields := r.fields("Name", "Owner", "Size", "M", "Gift", "true", "Wrap", "true", "News", "false", "Air", "true", "Day", "2030-01-02")
		r.locked(func() { r.proposals = nil })
		r.has(r.ok("browser.fill", "fields", fields).Changes, `= "Owner"`)
		if len(r.proposals) != 1 || r.proposals[0].Class != proto.Fetch {
			t.Errorf("the proposals are %+v", r.proposals)
		}
		r.has(fmt.Sprint(r.proposed("Fill").Details), `textbox "Name"`, "Owner", `Clear checkbox "News"`, "2030-01-02")
		r.has(r.click("Send").URL, "/sent?n=Owner&s=M&g=on&w=on&p=air&d=2030-01-02")
	})

	r.run("one bad field stops all", func(*testing.T) {
		r.serve("frame.test/", `<input aria-label="Framed">`)
		r.show(`<input aria-label="Name"><input aria-label="Off" disabled><label><input type="radio"> Air</label><button>Send</button>
			<div role="checkbox">Buy now</div><iframe src="https://frame.test/"></iframe>` + cardFields)
		for name, words := range map[string]string{
			"Off": "disabled", "Air": "takes true", "Send": "takes no text", "Framed": "another frame", "Card number": "checkout.pay",
		} {
			r.has(r.fails(words, "browser.fill", "fields", r.fields("Name", "Owner", name, "false")).message, "Field 2", "Nothing was filled")
		}
		r.fails("1 to 50", "browser.fill", "fields", []entry{})
		r.fails("64 KiB", "browser.fill", "fields", r.fields("Name", strings.Repeat("a", maxText+1)))
		r.lacks(r.ok("browser.snapshot").Tree, "Owner")
	})

	r.run("a field that changes meanwhile is not filled", func(*testing.T) {
		r.show(`<input aria-label="Name" oninput="b.ariaLabel = 'Public post'"><input id="b" aria-label="Private note">`)
		r.fails("Only the fields before", "browser.fill", "fields", r.fields("Name", "Owner", "Private note", "Quiet"))
		r.lacks(r.ok("browser.snapshot").Tree, "Quiet")
		r.show(`<input aria-label="Name" oninput="alert('Hello')"><input aria-label="Town">`)
		r.fails("opened a dialog", "browser.fill", "fields", r.fields("Name", "Owner", "Town", "Here"))
		r.has(r.ok("browser.dialog", "accept", true).Changes, "Owner")
	})

	r.run("a refused form stays empty", func(*testing.T) {
		r.serve("denied.test/frame", `<input aria-label="Inside">`)
		r.show(`<iframe src="https://denied.test/frame"></iframe>`)
		r.fails("owner said no", "browser.fill", "fields", r.fields("Inside", "Owner"))
		r.lacks(r.ok("browser.snapshot").Tree, "Owner")
	})

	r.run("hover opens a menu", func(*testing.T) {
		r.show(`<style>ul{display:none;margin:0}div:hover ul{display:block}</style><div><a href="/shop">Shop</a><ul><li><a href="/tea">Tea</a></ul></div>`)
		r.has(r.ok("browser.hover", "ref", r.ref("Shop")).Changes, `link "Tea"`)
		r.has(r.proposed("Point").Summary, `link "Shop"`)
		r.has(r.click("Tea").URL, "/tea")
	})

	r.run("text comes and goes", func(*testing.T) {
		r.show(`<p id="p">Working</p>` + r.onCue("Wait", `setTimeout(() => p.innerText = "Finished", 100)`))
		r.has(r.ok("browser.wait", "text", "finished").Changes, "- Working", "+ Finished")
		r.show(`<p>Working</p>` + r.onCue("Wait", `setTimeout(() => location = "https://next.test/", 100)`))
		r.has(r.ok("browser.wait", "text", "working", "gone", true).URL, "next.test")
		r.has(r.proposed("Wait").URL, "next.test")
		r.fails("time ran out", "browser.wait", "text", "never", "seconds", 0.1)
		r.fails("up to 60", "browser.wait", "text", "never", "seconds", 61)
		r.fails("empty", "browser.wait", "text", " ")
	})

	r.run("waiting is no way to guess a secret", func(*testing.T) {
		r.show(`<p>Your verification code is 482913</p><input type="password" value="hunter2"><p style="opacity:0">planted</p>`)
		for _, guess := range []string{"482", "hunter", "planted"} {
			r.fails("time ran out", "browser.wait", "text", guess, "seconds", 0.01)
			r.ok("browser.wait", "text", guess, "gone", true)
		}
	})
}

func TestTabs(t *testing.T) {
	r := newRig(t)
	r.serve("site.test/popup", `<title>Second</title><button onclick="this.append('!')">Mark</button>
		<button onclick="for (;;);">Spin</button><button onclick="alert('Hello')">Greet</button>`)
	const opener = `<title>First</title><button onclick="window.open('/popup')">Window</button><button onclick="this.append('!')">Stay</button>`

	r.run("list, switch and close", func(t *testing.T) {
		first := r.show(opener).URL
		stay := r.ref("Stay")
		r.click("Window")
		want := []tabEntry{{"t2", "https://site.test/popup", "Second", true}, {"t1", first, "First", false}}
		if got := r.ok("browser.tabs").Tabs; !slices.Equal(got, want) {
			t.Errorf("the tabs are %+v", got)
		}
		r.fails("current refs", "browser.click", "ref", stay)
		r.has(r.ok("browser.tabs", "action", "switch", "tab", "t1").Page.Tree, `"Stay" [`+stay)
		if p := r.proposed("Switch"); p.Class != proto.Fetch || p.URL != first {
			t.Errorf("switching was proposed as %+v", p)
		}
		r.has(r.ok("browser.click", "ref", stay).Changes, "Stay!")
		r.ok("browser.tabs", "action", "switch", "tab", "t2")
		r.has(r.click("Mark").Changes, "Mark!")
		r.click("Greet")
		r.fails("browser.dialog", "browser.tabs", "action", "switch", "tab", "t1")
		r.has(r.ok("browser.tabs", "action", "close").Page.Tree, "Stay!")
		r.fails("No such tab", "browser.tabs", "action", "close", "tab", "t2")
		r.fails("not an action", "browser.tabs", "action", "new")
		if got := r.ok("browser.tabs", "action", "close").Tabs; len(got) != 0 {
			t.Errorf("the tabs are %+v", got)
		}
		r.fails("browser.open", "browser.snapshot")
	})

	r.run("a code is not in the list", func(*testing.T) {
		r.show(`<title>482913</title><p>Your verification code is 482913</p>`)
		r.ok("browser.tabs")
		r.lacks(r.told(), "482913")
	})

	r.run("a pop-up that its opener has replaced is the opener's", func(*testing.T) {
		r.serve("shop.test/", `<button onclick="opener.postMessage(0, '*')">Signal</button>`)
		r.show(`<button onclick="w = window.open('https://shop.test/')">Window</button><script>onmessage = () => {
			w.location = "about:blank";
			const again = setInterval(() => { w.document.body.innerHTML = '<p>Total $12.50</p><input aria-label="Note"><button>Pay</button>'; clearInterval(again) }, 200);
		}</script>`)
		r.click("Window")
		r.call("browser.click", "ref", r.ref("Signal"))
		r.ok("browser.wait", "text", "Total")
		r.ok("browser.type", "ref", r.ref("Note"), "text", "Hello")
		r.has(r.proposed("Type").URL, "https://site.test/")
		r.has(r.pay("Pay").message, "no web address")
		r.ok("browser.tabs", "action", "close")
	})

	r.run("a hung pop-up takes its opener with it", func(*testing.T) {
		r.show(opener)
		r.click("Window")
		spin := r.ref("Spin")
		r.hangAfter(time.Second)
		r.fails("stopped responding", "browser.click", "ref", spin)
		r.hangAfter(newSession().hungAfter)
		r.has(r.show("<h1>After</h1>").Tree, "After")
	})
}
