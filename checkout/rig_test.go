package checkout

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/stripesim"
	"github.com/gatehouse/gatehouse/internal/seal"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
)

const (
	testKey    = "sk_test_dummy"
	testSecret = "whsec_dummy"
	total      = 2599
)

func usd(cents int64) proto.Money { return proto.Money{Minor: cents, Currency: "USD"} }

func order() proto.Order {
	return proto.Order{Merchant: "https://www.acme-tools.test", Items: []string{"Hammer"}, Total: usd(total), NeedsCard: true}
}

// rig is a desk with a real database, and the stand-in for Stripe on both sides of it.
type rig struct {
	*testing.T
	sim     *stripesim.Sim
	stripe  Stripe
	folder  string
	db      *store.DB
	window  time.Duration
	wallet  *stripesim.Link
	link    Link
	using   string
	budgets []Budget

	mu     sync.Mutex
	desk   *Desk
	events []Event
	// failing is the kind of event that cannot be recorded.
	failing string
	// disconnected names an issuer that the desk cannot have.
	disconnected string
	// network stands between the desk and the API.
	network func(r *http.Request, send func() *http.Response) (*http.Response, error)
	// lastEvent is the latest payload that the webhook got.
	lastEvent []byte
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, folder: t.TempDir(), window: time.Minute, using: "stripe", wallet: stripesim.NewLink()}
	r.link = Link{PaymentMethod: stripesim.LinkDefault, Transport: r,
		Token: func(context.Context) (secret.Value, error) { return secret.New(r.wallet.Token()), nil }}
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		payload, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(payload))
		r.mu.Lock()
		desk := r.desk
		r.lastEvent = payload
		r.mu.Unlock()
		r.stripe.Webhook(desk.Approve).ServeHTTP(w, request)
	}))
	t.Cleanup(hook.Close)
	// The time-out is long, so that a busy machine cannot change a result.
	r.sim = stripesim.New(stripesim.Config{Key: testKey, SigningSecret: testSecret, Cardholder: "ich_1",
		WebhookURL: hook.URL, WebhookTimeout: time.Minute})
	r.stripe = Stripe{Key: secret.New(testKey), SigningSecret: secret.New(testSecret), Cardholder: "ich_1",
		WebhookURL: hook.URL, Transport: r}
	var err error
	r.db, err = store.Open(t.Context(), filepath.Join(r.folder, "state.db"))
	r.must(err)
	t.Cleanup(func() {
		r.wantNoCardKept()
		r.must(r.db.Close())
	})
	r.open()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) open() {
	desk := r.openOn(r.db)
	r.set(func() { r.desk = desk })
}

func (r *rig) openOn(db *store.DB) *Desk {
	issuer := func(name string) (Issuer, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if name == r.disconnected {
			return nil, errors.New("not connected")
		}
		return map[string]Issuer{"stripe": r.stripe, "link": r.link}[name], nil
	}
	desk, err := Open(r.Context(), Options{DB: db, Box: seal.New(make([]byte, 32)), Issuer: issuer, Record: r.record})
	r.must(err)
	r.Cleanup(func() { _ = desk.Close() })
	return desk
}

func (r *rig) counter() Counter {
	return Counter{Desk: r.desk, Using: r.using, Window: r.window, Budgets: r.budgets}
}

func (r *rig) entry(id string) Entry {
	r.Helper()
	entries, err := r.desk.Entries(r.Context())
	r.must(err)
	return entries[slices.IndexFunc(entries, func(e Entry) bool { return e.ID == id })]
}

func (r *rig) reconcile() []Entry {
	r.Helper()
	entries, err := r.desk.Reconcile(r.Context())
	r.must(err)
	return entries
}

func (r *rig) record(event Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Kind == r.failing {
		return errors.New("disk full")
	}
	r.events = append(r.events, event)
	return nil
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	api := map[string]http.Handler{"api.stripe.com": r.sim, "api.link.com": r.wallet}[request.URL.Host]
	if api == nil || request.Header.Get("X-Stripe-Client-User-Agent")+request.Header.Get("X-Stripe-Client-Telemetry") != "" {
		r.Errorf("a request to %s has telemetry or the wrong host", request.URL)
	}
	send := func() *http.Response {
		response := httptest.NewRecorder()
		api.ServeHTTP(response, request)
		return response.Result()
	}
	r.mu.Lock()
	network := r.network
	r.mu.Unlock()
	if network != nil {
		return network(request, send)
	}
	return send(), nil
}

var errOffline = errors.New("no route")

func offline(*http.Request, func() *http.Response) (*http.Response, error) { return nil, errOffline }

// issue returns the attempt that the right shop would make.
func (r *rig) issue() stripesim.Attempt {
	r.Helper()
	card, err := r.counter().Issue(r.Context(), "act_1", order())
	r.must(err)
	return stripesim.Attempt{Number: card.Number, CVC: card.CVC, ExpMonth: card.ExpMonth, ExpYear: card.ExpYear,
		Amount: usd(total), MerchantName: "ACME TOOLS INC"}
}

func attemptOn(card stripesim.Card) stripesim.Attempt {
	return stripesim.Attempt{Number: card.Number, CVC: card.CVC, ExpMonth: card.ExpMonth, ExpYear: card.ExpYear,
		Amount: usd(total), MerchantName: "ACME TOOLS INC"}
}

func costing(attempt stripesim.Attempt, cents int64) stripesim.Attempt {
	attempt.Amount = usd(cents)
	return attempt
}

func (r *rig) settle(abandon bool) proto.Settlement {
	r.Helper()
	settlement, err := r.desk.Settle(r.Context(), "act_1", proto.Settle{Abandon: abandon})
	r.must(err)
	if status := r.sim.Cards()[0].Status; status != "canceled" {
		r.Fatalf("the card is %s after Settle", status)
	}
	return settlement
}

// keepCardActive fails every cancellation, so that only the webhook can decline.
func (r *rig) keepCardActive() {
	r.set(func() { r.network = offline })
}

func (r *rig) wantDeclined(attempt stripesim.Attempt, reason stripesim.Declined) {
	r.Helper()
	if err := r.sim.Authorize(attempt); !errors.Is(err, reason) {
		r.Fatalf("charging %s gave %v, want %v", attempt.Amount, err, reason)
	}
}

func (r *rig) logged(kind, text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.events, func(e Event) bool { return e.Kind == kind && strings.Contains(e.Summary, text) })
}

func (r *rig) wantLogged(kind, text string) {
	r.Helper()
	if !r.logged(kind, text) {
		r.Fatalf("no %s event says %q: %v", kind, text, r.events)
	}
}

func (r *rig) await(what string, happened func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("still waiting for", what)
		}
	}
}

// wantNoCardKept ends every test.
func (r *rig) wantNoCardKept() {
	var kept []byte
	files, _ := filepath.Glob(filepath.Join(r.folder, "*"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		r.must(err)
		kept = append(kept, content...)
	}
	r.set(func() {
		for _, event := range r.events {
			kept = append(kept, event.Summary...)
		}
	})
	if bytes.Contains(kept, []byte(order().Items[0])) {
		r.Error("what was bought is stored unsealed")
	}
	for _, card := range r.sim.Cards() {
		if bytes.Contains(kept, []byte(card.Number)) {
			r.Error("a card number is in the database or the log")
		}
	}
}
