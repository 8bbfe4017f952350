package browser

import (
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
)

// orders are those that have been proposed.
func (r *rig) orders() (all []proto.Order) {
	r.locked(func() {
		for _, p := range r.proposals {
			if p.Order != nil {
				all = append(all, *p.Order)
			}
		}
	})
	return all
}

func (r *rig) wantUnsure(cents ...int64) {
	r.t.Helper()
	if got := r.orders(); !slices.EqualFunc(got, cents, func(o proto.Order, minor int64) bool { return o.Unsure && !o.NeedsCard && o.Total.Minor == minor }) {
		r.t.Errorf("the orders are %+v, want unsure ones for %v", got, cents)
	}
}

func TestWhatMayPayIsAPurchase(t *testing.T) {
	r := newRig(t)
	const onFile = total + `<p>Paying with •••• 4242</p>`
	wired := func(script string) string {
		return `<button>Show more</button><script>const post = (to) => fetch(to, {method: "POST"}).then(() => document.body.append("Done"));
			document.querySelector("button").addEventListener("click", async () => {` + script + `})</script>`
	}

	rename := func(label string) string {
		return `<script>document.querySelector("button").innerText = "` + label + `"</script>`
	}

	r.run("not before the browser is signed in", func(*testing.T) {
		r.show(onFile + wired(`post("/api/buy")`) + `<button>Let's do it</button>`)
		r.click("Let's do it")
		r.click("Show more")
		r.wantUnsure()
	})
	r.run("a page that was open before it signed in", func(*testing.T) {
		r.show(total + `<input aria-label="Verification code">` + wired(`post("/api/buy")`))
		r.ok("browser.enter_code", "handle", "h", "ref", r.ref("Verification code"))
		r.has(r.click("Show more").text(), "Done")
		r.wantUnsure(1250)
	})

	r.session.turn.Lock()
	r.session.signedIn()
	r.session.turn.Unlock()
	r.serve("site.test/next", `<script>fetch("/x7", {method: "POST"})</script>`)
	for name, c := range map[string]struct {
		html  string
		cents []int64
	}{
		"a doubtful label":                    {onFile + `<button>Do show more</button><script>document.querySelector("button").onclick = () => fetch("/orders", {method: "POST"})</script>`, []int64{1250}},
		"the highest price, with no total":    {`<p>Cup $2.00<p>Pot $9.00</p>` + wired(`post("/buy/7")`), []int64{900}},
		"no price":                            {wired(`post("/buy/7")`), []int64{0}},
		"several requests are one purchase":   {onFile + wired(`await post("/orders"); await post("/payments")`), []int64{1250}},
		"a form":                              {total + `<form method="post" action="/orders"></form>` + wired(`document.forms[0].submit()`), []int64{1250}},
		"an order with nothing to pay":        {wired(`post("/orders")`), nil},
		"a link to another site":              {total + `<a href="https://other.test/buy-now">Show more</a>`, []int64{0}},
		"a harmless step beside a saved card": {onFile + wired(`await fetch("/parcel/7"); post("/collect")`) + rename("Do show more"), nil},
		"such a step that sends something":    {onFile + wired(`post("/x7")`) + rename("Do show more"), []int64{1250}},
		"such a step with a price":            {onFile + wired(``) + rename("Do show more for $12.50"), []int64{1250}},
		"a harmless label at the till":        {onFile + wired(`post("/x7")`), []int64{1250}},
		"the same, with no total":             {`<p>Paying with •••• 4242</p>` + wired(`post("/x7")`), nil},
		"the same, with no card on file":      {total + wired(`post("/x7")`), nil},
		"a coupon's form at the till":         {onFile + `<form method="post" action="/x7"><button>Show more</button></form>`, nil},
		"the page after the till":             {onFile + wired(`location = "/next"`), nil},
		"a list of old orders":                {onFile + wired(`post("/orders?page=2")`), nil},
		"a basket":                            {onFile + wired(`post("/basket/add")`), nil},
	} {
		r.run(name, func(*testing.T) {
			r.show(c.html)
			r.click("Show more")
			r.wantUnsure(c.cents...)
		})
	}

	r.run("a no stops the request, and is not asked again", func(*testing.T) {
		r.serve("thrift.test/", total+wired(`await post("/buy").catch(() => post("/buy"))`))
		r.ok("browser.open", "url", "https://thrift.test/")
		r.fails("said no", "browser.click", "ref", r.ref("Show more"))
		r.wantUnsure(1250)
		r.fails("said no", "browser.open", "url", "https://thrift.test/buy-now?item=7")
		r.lacks(r.requested(), "/buy")
	})
	r.run("an approved purchase is not counted again, but the next step is", func(*testing.T) {
		r.show(onFile + wired(`post("/buy")`) + `<button onclick="confirm('Pay $12.50?') && post('/buy')">Pay now</button>`)
		r.pay("Pay now")
		r.has(r.ok("browser.dialog", "accept", true).text(), "Done")
		r.click("Show more")
		if got := r.orders(); len(got) != 2 || got[0].Unsure || !got[1].Unsure {
			r.t.Errorf("the orders are %+v", got)
		}
	})
	r.run("a step that is not taken does not count", func(*testing.T) {
		r.show(onFile + `<button onclick="buy()">Let's do it</button>` + r.onCue("Click", `total.innerText = "$99.00"`))
		r.fails("changed", "browser.click", "ref", r.ref("Let's do it"))
		r.settledAs(true)
	})
	r.run("a history that is fetched as its page opens", func(*testing.T) {
		r.has(r.show(onFile+`<script>fetch("/api/purchases", {method: "POST"}).then(() => document.body.append("Teapot"))</script>`).text(), "Teapot")
		r.wantUnsure()
	})
	r.run("the step after a doubtful one is judged by itself", func(*testing.T) {
		r.show(onFile + wired(``) + `<button>Track parcel</button><label><input type="checkbox" onchange="post('/x7')">Gift</label>`)
		r.click("Track parcel")
		r.has(r.click("Gift").text(), "Done")
		r.click("Show more")
		r.click("Gift")
		r.wantUnsure()
	})
	r.run("a dialog that names a price", func(*testing.T) {
		r.show(wired(`confirm("That is $4.00.")`))
		r.click("Show more")
		r.ok("browser.dialog", "accept", true)
		r.wantUnsure(400)
	})
}
