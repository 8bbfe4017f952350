package e2e

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
	"github.com/gatehouse/gatehouse/internal/rig/stripesim"
	"github.com/gatehouse/gatehouse/proto"
)

// market is the errand's world with a shop of one page, and a Link wallet.
type market struct {
	*errand.World
	o                   *owner
	wallet, otherWallet *stripesim.Link
	// wallets is where the wallet signs the owner in.
	wallets string
	orders  atomic.Int32
	// held is the payment that waits for 3-D Secure.
	held atomic.Pointer[http.Request]
	// passing, if set, is told of each step that the shop and Stripe reach.
	passing atomic.Pointer[func(step string)]
}

const (
	stallBill = `<!doctype html><p>=1+1 teapot $12.50</p><p>Total $12.50</p>`
	stallForm = `<form method="post"><input name="number" placeholder="Card number"><input name="expiry" placeholder="MM/YY">
		<input name="cvc" placeholder="CVC"><button>Pay now</button></form>`
)

func newMarket(o *owner, config string) *market {
	m := &market{World: o.world(""), o: o, wallet: stripesim.NewLink(), otherWallet: stripesim.NewLink()}
	m.otherWallet.Default = "csmrpd_elsewhere"
	signIn := httptest.NewServer(m.wallet)
	o.t.Cleanup(signIn.Close)
	m.wallets = signIn.URL
	for host, handler := range map[string]http.HandlerFunc{"teapots.test": m.sell, "api.stripe.com": m.serveStripe, "api.link.com": m.serveLink} {
		must(o.t, m.Serve(host, handler))
	}
	o.configure(m.Config(errand.Rules + config))
	return m
}

func (m *market) pass(step string) {
	if passing := m.passing.Load(); passing != nil {
		(*passing)(step)
	}
}

func (m *market) serveStripe(w http.ResponseWriter, r *http.Request) {
	step := r.FormValue("status")
	if r.FormValue("expand[0]") != "" {
		step = "shown"
	} else if r.Method != http.MethodPost {
		step = "read"
	}
	m.pass("before the card is " + step)
	m.Stripe.ServeHTTP(w, r)
	m.pass("once the card is " + step) // the answer is not yet sent
}

// serveLink has the owner approve in Link as soon as Gatehouse looks.
func (m *market) serveLink(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.Header.Get("Authorization"), m.otherWallet.Token()) {
		m.otherWallet.ServeHTTP(w, r)
		return
	}
	step := path.Base(r.URL.Path)
	if r.URL.Query().Has("include") {
		step = "card"
		m.wallet.Answer("approved")
	}
	m.pass("before Link's " + step)
	m.wallet.ServeHTTP(w, r)
	m.pass("after Link's " + step) // the answer is not yet sent
}

func (m *market) sell(w http.ResponseWriter, r *http.Request) {
	page := stallBill + stallForm
	switch {
	case r.URL.Path == "/saved":
		page = stallBill + `<p>Visa ending in 4242</p><form method="post" action="/"><button>Pay now</button></form>`
	case r.URL.Path == "/euros":
		page = `<!doctype html><p>Total 12.50 EUR</p>` + stallForm
	case r.URL.Path == "/printed":
		page = stallBill + `<input type="file" hidden><button onclick="buyNow()">Choose a photo</button>
			<script>const buyNow = () => document.querySelector("input").click()</script>`
	case r.URL.Path == "/scripted":
		page = stallBill + `<button>Show more</button><script>document.querySelector("button").onclick = () =>
			fetch("/buy", {method: "POST"}).then((reply) => reply.text()).then((text) => document.body.append(text))</script>`
	case r.URL.Path == "/kept":
		page = `<!doctype html><body><script>const all = document.cookie + JSON.stringify(localStorage);
			document.body.append("basket " + /basket.*basket/.test(all) + ", card " + /\d{13}/.test(all))</script>`
	case r.Method != http.MethodPost:
	case r.URL.Path == "/later":
		page = "<h1>Thank you</h1>"
	case r.URL.Path == "/secure":
		page = `<!doctype html><h1>Confirm by 3-D Secure</h1><form method="post" action="/"><button style="position:fixed;inset:0;width:100%">It is me</button>`
		for _, name := range []string{"number", "expiry", "cvc"} {
			page += fmt.Sprintf(`<input type="hidden" name=%q value=%q>`, name, r.FormValue(name))
		}
		page += `<script>localStorage.basket = "tea"; document.cookie = "basket=tea";
			document.cookie = "card=" + (localStorage.card = document.forms[0].number.value)</script>`
		m.held.Store(r)
	case m.charge(r) == nil:
		m.orders.Add(1)
		m.pass("once the order is taken")
		page = "<h1>Thank you</h1>" + r.FormValue("number")
	default:
		page = "<h1>Declined</h1>"
	}
	_, _ = io.WriteString(w, page)
}

func (m *market) charge(r *http.Request) error {
	m.pass("once the shop has the card")
	attempt := stripesim.Attempt{Number: r.FormValue("number"), CVC: r.FormValue("cvc"), Amount: proto.Money{Minor: 1250, Currency: "USD"}, MerchantName: "TEAPOTS"}
	if attempt.Number == "" || m.wallet.Charge(attempt.Number, attempt.Amount.Minor) == nil {
		return nil
	}
	_, _ = fmt.Sscanf(r.FormValue("expiry"), "%d/%d", &attempt.ExpMonth, &attempt.ExpYear) // Stripe checks them
	return m.Stripe.Authorize(attempt)
}

// defineOn starts a script in which `on TOOL NAME MORE` calls a tool on the control with a name, with further arguments.
const defineOn = `on() { gatehouse call "$1" "{$(gatehouse call browser.find "{\"text\": \"$2\"}" | grep -o '"ref":"[^"]*"' | head -n 1)$3}"; }; `

// toCheckout are the steps from the front page of the errand's shop to its card form.
const toCheckout = `on browser.click 'Add to basket' && on browser.click 'Go to checkout'`

// shopping is a script that opens a page of teapots.test and takes steps there.
func shopping(page, steps string) string {
	return defineOn + `gatehouse call browser.open '{"url": "https://teapots.test` + page + `"}' >/dev/null; ` + steps
}

// paying is the step that pays for a teapot, with further arguments.
func paying(more string) string {
	return `on checkout.pay 'Pay now' ', "total": 12.5, "currency": "USD"` + more + `'`
}

// buy has an agent pay on one of the shop's pages, and then run a script.
func (m *market) buy(page, more, then string) *process {
	return m.o.startSh(shopping(page, paying(more)+then))
}

func (m *market) bought(page, more string) result {
	p := m.buy(page, more, "")
	m.o.approve(m.o.asked("purchase", "teapots.test"))
	return p.wait()
}

type ledgerEntry struct{ ID, Card, State, Alert string }

func (m *market) ledger() []ledgerEntry { return list[ledgerEntry](m.o, "purchases") }

func TestBudgetsAndTheLedger(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newMarket(o, "[[checkout.budget]]\nper = \"day\"\nlimit = \"30 USD\"\n")
	m.Stripe.Configure(func(c *stripesim.Config) { c.WebhookTimeout = 2800 * time.Millisecond }) // a rehearsal stays silent for 3 seconds
	o.run("", "purchases", "rehearse").prints("a time-out declines").omits("FAILED").succeeds()
	m.Stripe.Configure(func(c *stripesim.Config) { c.WebhookTimeout = errand.WebhookTimeout })
	m.bought("/", "").prints(`"charged":true`, "Thank you").succeeds()
	m.bought("/saved", "").prints("on file").succeeds()
	m.buy("/", "", "").wait().fails(`"status":"denied"`, "budget for each day")
	o.run("", "budgets").prints("30.00 USD  25.00  5.00")

	cards := m.Stripe.Cards()
	m.Stripe.Capture(cards[len(cards)-1].ID, 1300)
	const alert = "13.00 USD was captured, but 12.50 USD was approved"
	o.run("", "purchases").prints("on file", "sent", alert)
	o.run("", "log").prints("card alert: " + alert)
	m.Stripe.Configure(func(c *stripesim.Config) { c.Key = "sk_test_rolled" })
	o.run("", "purchases").prints("may be out of date", alert).succeeds()
	rows, err := csv.NewReader(strings.NewReader(o.run("", "purchases", "--csv").succeeds())).ReadAll()
	if err != nil || len(rows) != 3 || rows[2][3] != "'=1+1 teapot $12.50" || rows[2][8] != "13.00" || m.orders.Load() != 2 {
		t.Errorf("%d orders, exported as %q, %v", m.orders.Load(), rows, err)
	}

	o.configure("[[checkout.budget]]\nper = \"day\"\n\nlimit = \"1,200 USD\"\n")
	o.run("", "stop")
	o.run("", "budgets").fails("config.toml:4", "not a limit")
}

func TestAScriptThatSpendsASavedCardIsUnderTheBudget(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newMarket(o, "[browser]\nprofile = \"home\"\n[[checkout.budget]]\nper = \"day\"\nlimit = \"20 USD\"\n")
	const click = "on browser.click 'Show more'"
	p := o.startSh(shopping("/scripted", click+"; "+click))
	o.approve(o.asked("purchase", "may pay 12.50 USD to https://teapots.test"))
	p.wait().prints("Thank you").fails("budget for each day")
	bought := m.ledger()
	if len(bought) != 1 || bought[0].State != "possible" || m.orders.Load() != 1 {
		t.Fatalf("%d orders, and the ledger has %+v", m.orders.Load(), bought)
	}
	o.run("", "purchases", "cancel", bought[0].ID).succeeds()
	o.run("", "budgets").prints("20.00 USD  0.00")
}

func TestACurrencyThatStripeLacksIsDeniedWithoutAsking(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	newMarket(o, "")
	o.run("", "stop") // the next broker has to know it too
	o.sh(shopping("/euros", `on checkout.pay 'Pay now' ', "total": 12.5, "currency": "EUR"'`)).fails(`"status":"denied"`, "in USD only")
}

func TestAnUploadThatMayPayIsUnderTheBudget(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	newMarket(o, "[browser]\nprofile = \"home\"\n[[checkout.budget]]\nper = \"day\"\nlimit = \"20 USD\"\n")
	const upload = `on browser.upload 'Choose a photo' ', "files": [{"name": "photo.txt", "blob_id": "'$blob'"}]'; `
	p := o.startSh(shopping("/printed", `blob=$(gatehouse call blob.put '{"data": "QUJD"}' | grep -oE 'blob_\w{26}'); `+upload+upload))
	o.approve(o.asked("purchase", "may pay 12.50 USD to https://teapots.test: Upload 1 file"))
	p.wait().prints(`"changes"`).fails("budget for each day")
}

func newLinkMarket(o *owner) *market {
	m := newMarket(o, "[checkout]\nissuer = \"link\"\n")
	connectLink(o, m.wallets)
	return m
}

func connectLink(o *owner, signIn string) {
	o.t.Helper()
	o.run("", "connect", "link", "--client-id", stripesim.LinkClient, "--device-url", signIn+"/device/code", "--token-url", signIn+"/device/token").
		prints("apple-grape").succeeds()
}

func TestAnotherWalletEndsTheCardsOfTheFirst(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newLinkMarket(o)
	m.bought("/later", `, "window": "2h"`).prints("until its window ends").succeeds()
	if connectLink(o, m.wallets); m.wallet.Requests()[0].Status != "approved" {
		t.Fatal("signing in to the same wallet again cancelled its card")
	}
	signIn := httptest.NewServer(m.otherWallet)
	defer signIn.Close()
	if connectLink(o, signIn.URL); m.wallet.Requests()[0].Status != "canceled" {
		t.Errorf("the first wallet is left with %+v", m.wallet.Requests())
	}
}

func TestPayingByLink(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newLinkMarket(o)
	p := m.buy("/", "", "")
	purchase := o.asked("purchase", "12.50 USD")
	o.run("", "approvals").prints("cannot hold it to this merchant")
	o.approve(purchase)
	seen, request := p.wait().prints(`"charged":true`), m.wallet.Requests()[0]
	if got := m.ledger(); len(got) != 1 || got[0].Card != "link" || got[0].State != "captured" || request.Method != stripesim.LinkDefault {
		t.Errorf("the ledger has %+v for %+v", got, request)
	}
	checkAbsent(t, "what the cell saw or Gatehouse keeps", seen.stdout+readTree(t, o.home), map[string]string{"card": request.Number, "token": m.wallet.Token()})
}

func TestThreeDSecureGoesToTheOwner(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newMarket(o, "")
	p := m.buy("/secure", "", "")
	o.approve(o.asked("purchase", "12.50 USD"))
	o.approve(o.asked("local", "Take over the browser"))
	eventually(t, "the owner has the browser", func() bool { return o.browser().Held })
	o.steer(clickAt(50, 10)...)
	eventually(t, "the shop takes the order", func() bool { return m.orders.Load() == 1 })
	o.run("", "browser", "return", o.browser().Task).succeeds()
	p.wait().prints(`"charged":true`).omits(m.Stripe.Cards()[0].Number).succeeds()
}

func TestThreeDSecureAnsweredInTheBanksApp(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newMarket(o, "[browser]\nprofile = \"home\"\n")
	const look = `gatehouse call browser.open '{"url": "https://teapots.test/kept"}'`
	p := m.buy("/secure", "", "; read -r _")
	o.approve(o.asked("purchase", "12.50 USD"))
	o.asked("local", "Take over the browser")
	o.sh(look).fails("under way in the same browser profile")

	must(t, m.charge(m.held.Load()))
	p.expect(`"charged":true`)
	eventually(t, "the question is withdrawn", func() bool { return len(list[approval](o, "approvals")) == 0 })
	o.sh(look).prints("basket true, card false").succeeds()
}

func TestCardLeftWithAShopThatChargesLater(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newMarket(o, "")
	m.bought("/", `, "ceiling": 15, "window": "3d"`).prints("until its window ends").omits("Thank you").succeeds()
	o.run("", "stop")
	o.sh(`gatehouse call browser.open '{"url": "https://teapots.test/"}'`).fails("holds a live card")

	card := m.Stripe.Cards()[0]
	weighed := stripesim.Attempt{Number: card.Number, CVC: card.CVC, ExpMonth: card.ExpMonth, ExpYear: card.ExpYear,
		Amount: proto.Money{Minor: 250, Currency: "USD"}, MerchantName: "TEAPOTS", Increment: true}
	must(t, m.Stripe.Authorize(weighed))
	if weighed.Amount.Minor = 1; m.Stripe.Authorize(weighed) == nil {
		t.Error("the ceiling was passed")
	}
	o.run("", "purchases", "cancel", m.ledger()[0].ID).succeeds()
	if status := m.Stripe.Cards()[0].Status; status != "canceled" {
		t.Errorf("the card is %s", status)
	}
}

// killAt kills the broker at a step of a new purchase, and waits until the next one has ended it.
func (m *market) killAt(step string) {
	const asking = "while the owner is asked"
	o := m.o
	m.orders.Store(0)
	p := m.buy("/", "", "")
	purchase, pid, killed := o.asked("purchase", "12.50 USD"), o.brokerPID(), make(chan struct{})
	kill := func(reached string) {
		if reached == step && m.passing.Swap(nil) != nil {
			_ = syscall.Kill(pid, syscall.SIGKILL) // the wait below tells
			close(killed)
		}
	}
	m.passing.Store(&kill)
	if kill(asking); step != asking {
		o.run("", "approve", purchase.ID) // whose answer the kill may overtake
	}
	select {
	case <-killed:
	case <-time.After(patience):
		o.t.Fatalf("it never came to be %s: %v", step, p.wait())
	}
	p.wait().fails()
	o.awaitNoBroker()

	eventually(o.t, "the restarted broker ends the purchase", func() bool {
		return !slices.ContainsFunc(m.ledger(), func(e ledgerEntry) bool { return e.State == "live" || e.State == "cancelling" })
	})
	o.run("", "approve", purchase.ID).fails()
}

func TestKilledAtEachStepOfALinkPurchase(t *testing.T) {
	t.Parallel()
	m := newLinkMarket(newOwner(t))
	for i, step := range []struct{ name, status, state string }{
		{"after Link's spend_requests", "canceled", "unpaid"}, {"after Link's request_approval", "canceled", "unpaid"},
		{"after Link's card", "canceled", "unpaid"}, {"once the order is taken", "succeeded", "captured"},
	} {
		m.killAt(step.name)
		if requests := m.wallet.Requests(); len(requests) != i+1 || requests[i].Status != step.status ||
			m.ledger()[0].State != step.state || (m.orders.Load() == 1) != (step.state == "captured") {
			t.Errorf("killed %s: %d orders, with requests %+v and the ledger %+v", step.name, m.orders.Load(), requests, m.ledger())
		}
	}
}

func TestKilledAtEachStepOfAPurchase(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	m := newMarket(o, "")
	for _, step := range []struct {
		name          string
		cards, orders int
	}{
		{"while the owner is asked", 0, 0}, {"before the card is inactive", 1, 0}, {"once the card is shown", 1, 0}, {"once the card is active", 1, 0},
		{"once the shop has the card", 1, 0}, {"once the order is taken", 1, 1}, {"before the card is canceled", 1, 1}, {"once the card is canceled", 1, 1},
	} {
		before := len(m.Stripe.Cards())
		m.killAt(step.name)
		cards := m.Stripe.Cards()[before:]
		if len(cards) != step.cards || int(m.orders.Load()) != step.orders ||
			len(cards) == 1 && (cards[0].Status != "canceled" || (m.ledger()[0].State == "authorized") != (step.orders == 1)) {
			t.Errorf("killed %s: %d orders, with cards %+v and the ledger %+v", step.name, m.orders.Load(), cards, m.ledger())
		}
	}
	o.run("", "log", "verify").succeeds()
}

// BenchmarkWebhookUnderLoad times approvals, as Stripe's stand-in sees them over
// a new connection each, while a cell keeps the proxy busy on 32 connections.
func BenchmarkWebhookUnderLoad(b *testing.B) {
	o := newOwner(b)
	m := newMarket(o, "")
	must(b, m.Serve("api.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "%1024s", "") })))
	o.configure(m.Config(errand.Rules))
	var took []time.Duration
	for b.Loop() {
		m.bought("/", `, "window": "1h"`).succeeds()
		card := m.Stripe.Cards()[len(m.Stripe.Cards())-1]
		check := stripesim.Attempt{Number: card.Number, CVC: card.CVC, ExpMonth: card.ExpMonth, ExpYear: card.ExpYear,
			Amount: proto.Money{Currency: "USD"}, MerchantName: "TEAPOTS"}
		load := o.startSh(`while `+agent+` load https://api.test/; do :; done`, "--secret", "API_TOKEN", "--read", agent)
		load.expect("\n")
		for range 190 { // a card is closed after 200
			began := time.Now()
			must(b, m.Stripe.Authorize(check))
			took = append(took, time.Since(began))
			time.Sleep(10 * time.Millisecond)
		}
		must(b, load.Process.Signal(syscall.SIGTERM))
		load.wait()
		o.run("", "purchases", "cancel", m.ledger()[0].ID).succeeds()
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
