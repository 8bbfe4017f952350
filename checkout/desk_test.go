package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/stripesim"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
)

func TestPurchase(t *testing.T) {
	r := newRig(t)
	card, err := r.counter().Issue(t.Context(), "act_1", order())
	r.must(err)
	made := r.sim.Cards()[0]
	if card != (proto.Card{Number: made.Number, CVC: made.CVC, ExpMonth: made.ExpMonth, ExpYear: made.ExpYear,
		Name: stripesim.HolderName, PostalCode: stripesim.PostalCode}) {
		t.Fatal("the card is not the one that was made")
	}
	r.must(r.sim.Authorize(attemptOn(made)))
	for range 2 {
		if got, want := r.settle(false), (proto.Settlement{Charged: true, Amount: usd(total)}); got != want {
			t.Fatalf("settled as %+v, want %+v", got, want)
		}
	}
	want := []Event{
		{"act_1", Issued, "https://www.acme-tools.test gets a new Stripe card, for one payment of at most 25.99 USD to this merchant within 1m"},
		{"act_1", Authorized, `25.99 USD for "ACME TOOLS INC"`},
		{"act_1", Cancelled, "the card has been used; 25.99 USD was charged"},
	}
	r.await("the last record", func() bool { return r.logged(Cancelled, "") })
	if !slices.Equal(r.events, want) {
		t.Fatalf("logged %v, want %v", r.events, want)
	}
}

func TestCardIsCancelledWithoutSettle(t *testing.T) {
	t.Run("on use", func(t *testing.T) {
		r := newRig(t)
		r.must(r.sim.Authorize(r.issue()))
		r.await("the cancellation", func() bool { return r.sim.Cards()[0].Status == "canceled" })
	})
	t.Run("at the end of the window", func(t *testing.T) {
		r := newRig(t)
		r.window = 10 * time.Millisecond
		r.issue()
		r.await("the cancellation", func() bool { return r.sim.Cards()[0].Status == "canceled" })
	})
}

func TestCancellationWaitsForOurApprovalToLand(t *testing.T) {
	r := newRig(t)
	r.sim.Configure(func(c *stripesim.Config) { c.AnswerDelay = 200 * time.Millisecond })
	attempt, result := r.issue(), make(chan error)
	go func() { result <- r.sim.Authorize(attempt) }()
	r.await("the approval", func() bool { return r.logged(Authorized, "") })
	got := r.settle(true)
	if err := <-result; err != nil || !got.Charged {
		t.Fatalf("the shop got %v, and it settled as %+v", err, got)
	}
}

func TestSettlementIsTheIssuersWord(t *testing.T) {
	t.Run("it approved unasked", func(t *testing.T) {
		r := newRig(t)
		attempt := r.issue()
		r.sim.Configure(func(c *stripesim.Config) { c.WebhookDisabled = true })
		r.must(r.sim.Authorize(attempt))
		r.wantDeclined(attempt, "spending_controls")
		if got := r.settle(true); got.Amount != usd(total) {
			t.Fatalf("settled as %+v", got)
		}
		r.wantLogged(Alert, "without Gatehouse's approval")
	})
	t.Run("our answer came too late", func(t *testing.T) {
		r := newRig(t)
		attempt := r.issue()
		r.sim.Configure(func(c *stripesim.Config) { c.WebhookTimeout = 100 * time.Millisecond })
		r.set(func() { r.wantDeclined(attempt, "webhook_timeout") }) // the rig's lock holds the webhook up
		if got := r.settle(true); got.Charged || got.Declined == "" {
			t.Fatalf("settled as %+v", got)
		}
	})
	t.Run("the signing secret is wrong", func(t *testing.T) {
		r := newRig(t)
		r.sim.Configure(func(c *stripesim.Config) { c.SigningSecret, c.ApproveOnTimeout = "whsec_rolled", true })
		r.wantDeclined(r.issue(), byWebhook)
		if got := r.settle(true); got.Charged || !strings.Contains(got.Declined, "signing secret") {
			t.Fatalf("settled as %+v", got)
		}
	})
}

func TestOneCardForAnID(t *testing.T) {
	r := newRig(t)
	var callers sync.WaitGroup
	var issued atomic.Int32
	for range 10 {
		callers.Go(func() {
			if _, err := r.counter().Issue(t.Context(), "act_1", order()); err == nil {
				issued.Add(1)
			} else if !errors.Is(err, ErrRepeated) {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if issued.Load() != 1 || len(r.sim.Cards()) != 1 {
		t.Fatalf("%d calls succeeded and made %d cards", issued.Load(), len(r.sim.Cards()))
	}
}

func TestBadOrdersGetNoCard(t *testing.T) {
	r := newRig(t)
	for name, change := range map[string]func(*proto.Order){
		"low ceiling": func(o *proto.Order) { o.Ceiling, o.Window = usd(total-1), time.Hour },
		"no window":   func(o *proto.Order) { o.Ceiling = usd(total) },
		"a year":      func(o *proto.Order) { o.Ceiling, o.Window = usd(total), 365*24*time.Hour },
		"free":        func(o *proto.Order) { o.Total.Minor = 0 },
		"huge":        func(o *proto.Order) { o.Total.Minor = 1<<63 - 1 },
		"yen":         func(o *proto.Order) { o.Total.Currency = "JPY" },
		"no origin":   func(o *proto.Order) { o.Merchant = "about:blank" },
	} {
		bad := order()
		change(&bad)
		if _, err := r.counter().Issue(t.Context(), name, bad); err == nil || len(r.sim.Cards()) > 0 {
			t.Errorf("%s: got a card", name)
		}
	}
	if got, err := r.desk.Settle(t.Context(), "act_none", proto.Settle{Abandon: true}); !errors.Is(err, ErrUnknown) {
		t.Errorf("an unknown id settled as %+v, %v", got, err)
	}
}

func TestNoCardOnceTheWebhookIsGone(t *testing.T) {
	r := newRig(t)
	r.sim.Configure(func(c *stripesim.Config) { c.WebhookURL = "" })
	if _, err := r.counter().Issue(t.Context(), "act_1", order()); err == nil || len(r.sim.Cards()) > 0 {
		t.Fatal("got a card that nothing would guard")
	}
}

func TestCardThatCannotBeLoggedIsWithheld(t *testing.T) {
	r := newRig(t)
	r.failing = Issued
	if card, err := r.counter().Issue(t.Context(), "act_1", order()); err == nil || card.Number != "" {
		t.Fatal("got the card")
	}
	r.settle(false)
}

func TestUnreadableAnswerIsNotQuoted(t *testing.T) {
	r := newRig(t)
	r.network = func(_ *http.Request, send func() *http.Response) (*http.Response, error) {
		response := send()
		if cards := r.sim.Cards(); len(cards) > 0 {
			response.Body = io.NopCloser(strings.NewReader(`{"number": "` + cards[0].Number))
		}
		return response, nil
	}
	if _, err := r.counter().Issue(t.Context(), "act_1", order()); err == nil || strings.Contains(err.Error(), r.sim.Cards()[0].Number) {
		t.Fatalf("got %v", err)
	}
}

func TestFailedCancellationIsReportedAndRetried(t *testing.T) {
	r := newRig(t)
	attempt := r.issue()
	r.keepCardActive()
	if got, err := r.desk.Settle(t.Context(), "act_1", proto.Settle{Abandon: true}); err == nil || !strings.Contains(r.entry("act_1").Alert, "not yet cancelled") {
		t.Fatalf("settled as %+v, %v", got, err)
	}
	r.wantDeclined(attempt, byWebhook)
	r.set(func() { r.network = nil })
	r.await("the cancellation", func() bool { return r.sim.Cards()[0].Status == "canceled" })
}

func TestSettleGivesUpWithItsCaller(t *testing.T) {
	r := newRig(t)
	attempt := r.issue()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.desk.Settle(ctx, "act_1", proto.Settle{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	r.must(r.sim.Authorize(attempt))
}

// A crash is played by copying the database as it stands at one request to the
// API, letting no later request through, and opening a desk on the copy.
func TestCrashAtEachStep(t *testing.T) {
	const requests = 7 // webhooks, create, reveal, activate, outcomes, cancel, outcomes
	for step := range 2 * requests {
		t.Run(fmt.Sprintf("request %d, arrived %t", step/2, step%2 == 1), func(t *testing.T) {
			r := newRig(t)
			image := filepath.Join(r.folder, "crashed.db")
			var sent atomic.Int32
			r.network = func(request *http.Request, send func() *http.Response) (*http.Response, error) {
				switch n := int(sent.Add(1)) - 1; {
				case n < step/2:
					return send(), nil
				case n == step/2:
					if step%2 == 1 {
						_ = send().Body.Close()
					}
					r.copyDatabase(image)
				}
				return offline(request, send)
			}
			_, err := r.counter().Issue(t.Context(), "act_1", order())
			paid := err == nil && r.sim.Authorize(attemptOn(r.sim.Cards()[0])) == nil
			_ = r.desk.Close()

			r.must(r.db.Close())
			r.db, err = store.Open(t.Context(), image)
			r.must(err)
			r.open() // while Stripe still cannot be reached
			for _, card := range r.sim.Cards() {
				if r.sim.Authorize(costing(attemptOn(card), 1)) == nil {
					t.Error("a card from before the crash works")
				}
			}
			r.set(func() { r.network = nil })
			if _, err := r.counter().Issue(t.Context(), "act_1", order()); !errors.Is(err, ErrRepeated) {
				t.Errorf("issuing again gave %v", err)
			}
			var got proto.Settlement
			r.await("the settlement", func() bool {
				got, err = r.desk.Settle(t.Context(), "act_1", proto.Settle{})
				return err == nil
			})
			if cards := r.sim.Cards(); len(cards) > 1 || len(cards) == 1 && cards[0].Status != "canceled" || got.Charged != paid {
				t.Errorf("paid: %t, settled as %+v, with cards %+v", paid, got, cards)
			}
		})
	}
}

func (r *rig) copyDatabase(path string) {
	rows, err := r.db.Query(context.Background(), "VACUUM INTO $1", path)
	if err == nil {
		err = errors.Join(rows.Err(), rows.Close())
	}
	if err != nil {
		r.Error(err)
	}
}

// closesWhenAsked has a desk close at the very moment at which it first looks whether it has.
type closesWhenAsked struct {
	context.Context
	justBefore func()
}

func (c closesWhenAsked) Err() error {
	c.justBefore()
	return context.Canceled
}

func TestACardThatIsKeptJustBeforeTheDeskClosesStaysLive(t *testing.T) {
	r := newRig(t)
	d := &Desk{ledger: r.desk.ledger, working: t.Context(), changed: make(chan struct{})}
	r.must(d.ledger.reserve(Purchase{ID: "act_1", Order: order(), Started: time.Now(), issuer: "stripe"}, nil))
	d.closing = closesWhenAsked{t.Context(), sync.OnceFunc(func() {
		_, err := d.change("act_1", func(p *Purchase) { p.kept = true })
		r.must(err)
	})}
	if p, err := d.watch("act_1"); err != nil || !p.kept || p.closed != "" {
		t.Fatalf("kept: %t, closed: %q, %v", p.kept, p.closed, err)
	}
}
