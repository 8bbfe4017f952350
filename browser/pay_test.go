package browser

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
)

const (
	total      = `<p>Total: <span id="total">$12.50</span></p>`
	cardFields = `<input name="n" id="n" placeholder="Card number"><input name="e" placeholder="MM/YY"><input name="c" placeholder="CVC">`
	cardForm   = `<form action="/paid">` + cardFields + `<button>Continue</button></form>`
)

func (r *rig) pay(button string) reply {
	r.t.Helper()
	return r.call("checkout.pay", "ref", r.ref(button), "total", "12.50", "currency", "USD")
}

// settledAs checks that the purchase was settled once.
func (r *rig) settledAs(abandoned bool) {
	r.t.Helper()
	r.locked(func() {
		r.settles = slices.DeleteFunc(r.settles, func(s proto.Settle) bool { return s.Peek })
		if len(r.settles) != 1 || r.settles[0] != (proto.Settle{Ticket: "ticket", Abandon: abandoned}) {
			r.t.Errorf("settled as %+v, want once with abandon %t; the last reply was %s", r.settles, abandoned, r.replies[len(r.replies)-1])
		}
	})
}

func TestPaying(t *testing.T) {
	r := newRig(t)

	r.run("split fields and lists", func(*testing.T) {
		group := `<input name="g" maxlength="4" aria-label="Kartennummer">`
		r.show(total + `<form action="/paid">` + strings.Repeat(group, 4) + `
			<select name="m" aria-label="Gültig bis"><option><option value="1">02<option value="2">03</select>
			<select name="y" aria-label="Gültig bis"><option>2030<option>2031</select>
			<input name="c" aria-label="Prüfnummer"><input name="h" aria-label="Karteninhaber"><button>Kaufen</button></form>`)
		r.pay("Kaufen")
		r.settledAs(false)
		r.has(r.requested(), "/paid?g=4000&g=0566&g=5566&g=5556&m=2&y=2031&c=123&h=Card+Owner")
		r.lacks(r.told(), "5566", "c=123")
	})

	r.run("hosted fields in cross-site frames", func(*testing.T) {
		field := func(label string) string {
			return `<div id="h"></div><script>const root = h.attachShadow({mode: "closed"}); root.innerHTML = '<input aria-label="` + label + `">';
				onmessage = () => fetch("/token?" + root.firstChild.value)</script>`
		}
		r.serve("cards.test/number", field("Card number"))
		r.serve("cards.test/expiry", field("Expiration date"))
		r.serve("cards.test/code", field("Security code"))
		r.show(total + `<iframe role="presentation" src="https://cards.test/number"></iframe><iframe src="https://cards.test/expiry"></iframe>
			<iframe src="https://cards.test/code"></iframe><p>Then $123 a year</p><button onclick="for (const i of [0, 1, 2]) frames[i].postMessage(0, '*')">Pay</button>`)
		r.pay("Pay")
		r.settledAs(false)
		r.awaitRequests("/token?"+testCard.Number, "/token?03/31", "/token?123")
		r.has(r.told(), "https://cards.test")
		after := r.ok("browser.snapshot").Tree
		r.has(after, "$123")
		r.lacks(after, "5566", "03/31", `"123"`)
	})

	r.run("Sentinel is told of a form that is sent over plain http", func(*testing.T) {
		r.serve("thrift.test/", total+`<form action=" HTTP://till.test/paid">`+cardFields+`<button>Pay</button></form>`)
		r.ok("browser.open", "url", "https://thrift.test/")
		r.pay("Pay")
		if got := r.orders(); len(got) != 1 || !slices.Equal(got[0].Unencrypted, []string{"http://till.test"}) {
			t.Errorf("the orders are %+v", got)
		}
	})

	r.run("a formatter that takes only keys", func(*testing.T) {
		r.show(total + cardForm + `<script>n.onbeforeinput = (e) => { if (e.data?.length > 1) e.preventDefault() };
			n.oninput = () => { n.value = n.value.replace(/\D/g, "").replace(/(.{4})(?=.)/g, "$1 ") }</script>`)
		r.pay("Continue")
		r.has(r.requested(), "n=4000+0566+5566+5556")
	})

	r.run("fields that appear once the number is in", func(*testing.T) {
		r.show(total + `<form action="/paid"><input name="n" id="n" placeholder="Credit card number">
			<p id="rest" hidden><input name="e" placeholder="MM/YY"><input name="c" placeholder="CVC"></p><button>Pay</button></form>
			<script>n.oninput = () => { rest.hidden = false }</script>`)
		r.pay("Pay")
		r.has(r.requested(), "n="+testCard.Number+"&e=03%2F31&c=123")
	})

	r.run("a number that only its neighbours give away", func(*testing.T) {
		r.show(total + `<form action="/paid"><input name="phone" maxlength="20"><input name="f1" maxlength="19">
			<input name="e" placeholder="MM/YY"><input name="c" placeholder="CVC"><button>Pay</button></form>`)
		r.pay("Pay")
		r.has(r.requested(), "phone=&f1="+testCard.Number)
	})

	r.run("a birthday is no expiry", func(t *testing.T) {
		r.show(`<input aria-label="Card number"><input aria-label="Date of birth" placeholder="DD.MM.YYYY">`)
		if r.ok("checkout.inspect").CardForm {
			t.Error("it was taken for a card form")
		}
	})

	r.run("echoes of the card", func(*testing.T) {
		r.show(total + cardFields + `<button onclick="const digits = [...n.value];
			document.title = digits.join(' '); history.pushState(0, '', '/done?n=' + digits.join('%20'));
			document.body.innerHTML = '<table><tr><td>' + digits.join('<td>') + '</table><a href=/>' + digits.join('<b>-</b>') + '</a>' +
			'<p>' + digits.join('</p><p>') + '</p><p>Total $1.00 ' + digits.join('') + '</p>'; alert(digits.join(''))">Pay</button>`)
		r.pay("Pay")
		r.settledAs(false)
		r.ok("checkout.inspect")
		r.ok("browser.snapshot")
		r.ok("browser.find", "text", "5")
		r.has(r.told(), "(masked)")
		digits := strings.Map(func(c rune) rune {
			if c < '0' || c > '9' {
				return -1
			}
			return c
		}, strings.ReplaceAll(r.told(), "%20", ""))
		r.lacks(digits, testCard.Number[:8], testCard.Number[8:])
	})

	r.run("the visible total counts", func(t *testing.T) {
		r.show(`<p style="position:absolute;left:-9999px">Total: $1.00</p><p style="opacity:0">Total: $1.00</p>
			<p aria-hidden="true">Total: $500.00</p>` + cardForm)
		if got := r.ok("checkout.inspect"); got.Total != "500.00" {
			t.Errorf("the total is %q", got.Total)
		}
		r.fails("not the one", "checkout.pay", "ref", r.ref("Continue"), "total", 1, "currency", "USD")
		r.fails("not the one", "checkout.pay", "ref", r.ref("Continue"), "total", 500, "currency", "EUR")
		r.fails("cannot be read", "checkout.pay", "ref", r.ref("Continue"), "total", true, "currency", "USD")
		r.lacks(r.told(), `"order"`)
	})

	r.run("the total changes while the owner is asked", func(*testing.T) {
		r.show(total + cardForm + r.onCue("Pay", `total.innerText = "$99.00"`))
		r.has(r.pay("Continue").message, "changed")
		r.settledAs(true)
		r.lacks(r.requested(), "/paid")
		r.lacks(r.ok("browser.snapshot").Tree, "masked")
	})

	r.run("the goods change while the owner is asked, and the total does not", func(*testing.T) {
		r.show(`<p id="goods">Teapot $12.50</p>` + total + cardForm + r.onCue("Pay", `goods.innerText = "Voucher $12.50"`))
		r.has(r.pay("Continue").message, "changed")
		r.settledAs(true)
		r.lacks(r.requested(), "/paid")
	})

	r.run("the total changes as the card goes in", func(*testing.T) {
		r.show(total + cardForm + `<script>n.oninput = () => { total.innerText = "$13.00" }</script>`)
		r.has(r.pay("Continue").message, "changed")
		r.settledAs(true)
		r.lacks(r.requested(), "/paid")
	})

	r.run("a required field is empty", func(*testing.T) {
		r.show(total + `<form>` + cardFields + `<input aria-label="Town" required><button>Pay</button></form>`)
		r.has(r.pay("Pay").Error, "Town")
		r.lacks(r.told(), `"order"`)
	})

	r.run("a card on file", func(t *testing.T) {
		r.show(total + `<p>Visa ending in 4242</p><button onclick="fetch('/paid')">Confirm</button>`)
		r.fails("checkout.pay", "browser.click", "ref", r.ref("Confirm"))
		r.lacks(r.requested(), "/paid")
		r.pay("Confirm")
		if r.proposed("Pay").Order.NeedsCard {
			t.Error("a card was asked for")
		}
		r.has(r.requested(), "/paid")
	})

	r.run("no call runs while the card is live", func(t *testing.T) {
		r.show(total + cardForm)
		r.locked(func() {
			r.settle = func(proto.Settle) proto.Settlement {
				if r.session.turn.TryLock() {
					t.Error("another call could have had its turn")
					r.session.turn.Unlock()
				}
				return proto.Settlement{Declined: "over the limit"}
			}
		})
		if got := r.pay("Continue"); got.Charged || got.Declined != "over the limit" {
			t.Errorf("the outcome is %+v", got)
		}
	})

	r.run("a card that could not be cancelled", func(t *testing.T) {
		r.show(total + cardForm)
		r.locked(func() {
			r.settle = func(proto.Settle) proto.Settlement { return proto.Settlement{Failure: "unreachable"} }
		})
		if got := r.pay("Continue"); got.status != proto.Unknown {
			t.Errorf("the status is %s", got.status)
		}
		r.fails("browser.open", "browser.snapshot")
	})
}

func TestScrubbingAnySpacing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	gaps := []string{"", "", " ", "-", "\u00a0", "\n", " | ", "%20", "+", "\u200b", `" [e41] link "`}
	for range 200 {
		card := proto.Card{Number: fmt.Sprintf("4%015d", random.Int64N(1e15))}
		var s secrets
		s.remember(card)
		echo := card.Number[:1]
		for _, digit := range card.Number[1:] {
			echo += gaps[random.IntN(len(gaps))] + string(digit)
		}
		if got := s.scrub("Card " + echo + " paid $12.50"); got != "Card (masked) paid $12.50" {
			t.Fatalf("%q became %q", echo, got)
		}
	}
}
