package checkout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/stripesim"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
)

// issueByLink has the owner give an answer in Link.
func (r *rig) issueByLink(answer string) (proto.Card, error) {
	r.using = "link"
	r.set(func() {
		r.network = func(_ *http.Request, send func() *http.Response) (*http.Response, error) {
			defer r.wallet.Answer(answer)
			return send(), nil
		}
	})
	return r.counter().Issue(r.Context(), "act_1", order())
}

func (r *rig) wantLink(status string, charged int64) {
	r.Helper()
	got, err := r.desk.Settle(r.Context(), "act_1", proto.Settle{})
	if requests := r.wallet.Requests(); err != nil || got.Amount.Minor != charged || len(requests) != 1 || requests[0].Status != status {
		r.Fatalf("settled as %+v, %v, with %+v", got, err, requests)
	}
}

func TestLink(t *testing.T) {
	t.Run("paid and refunded", func(t *testing.T) {
		r := newRig(t)
		card, err := r.issueByLink("approved")
		r.must(err)
		r.must(r.wallet.Charge(card.Number, total))
		r.wantLink("succeeded", total)
		r.wallet.Refund(card.Number, total)
		r.reconcile()
		if got := r.entry("act_1"); got.State != "refunded" || got.Captured != "25.99" || got.Alert != "" || card.PostalCode != stripesim.PostalCode {
			t.Fatalf("the ledger has %+v", got)
		}
	})
	t.Run("a purchase from another wallet does not stop the reckoning", func(t *testing.T) {
		r := newRig(t)
		card, err := r.issueByLink("approved")
		r.must(err)
		r.must(r.wallet.Charge(card.Number, total))
		r.wantLink("succeeded", total)
		r.must(r.desk.ledger.reserve(Purchase{ID: "act_0", Order: order(), Started: time.Now(), Card: "lsrq_other", issuer: "link", ended: true}, nil))
		r.reconcile()
		if got := r.entry("act_1"); got.Captured != "25.99" {
			t.Fatalf("the ledger has %+v", got)
		}
	})
	t.Run("not used in time", func(t *testing.T) {
		r := newRig(t)
		r.window = time.Millisecond
		_, err := r.issueByLink("approved")
		r.must(err)
		r.wantLink("canceled", 0)
	})
	t.Run("denied in Link", func(t *testing.T) {
		r := newRig(t)
		if _, err := r.issueByLink("denied"); err == nil || !strings.Contains(err.Error(), "denied") {
			t.Fatal(err)
		}
		r.wantLink("denied", 0)
	})
	t.Run("the answer to making it is lost", func(t *testing.T) {
		r := newRig(t)
		r.using = "link"
		r.network = func(request *http.Request, send func() *http.Response) (*http.Response, error) {
			response := send()
			if request.Method == http.MethodPost && request.URL.Path == "/spend_requests" {
				return nil, errOffline
			}
			return response, nil
		}
		if _, err := r.counter().Issue(t.Context(), "act_1", order()); err == nil {
			t.Fatal("got a card")
		}
		r.wantLink("canceled", 0)
	})
	t.Run("a window longer than the card's life", func(t *testing.T) {
		r := newRig(t)
		r.using, r.window = "link", 13*time.Hour
		if _, err := r.counter().Admit(t.Context(), order()); err == nil {
			t.Fatal("admitted")
		}
	})
}

func TestLinkAsksForPatience(t *testing.T) {
	r := newRig(t)
	r.using = "link"
	var slowed sync.Once
	r.network = func(request *http.Request, send func() *http.Response) (*http.Response, error) {
		r.wallet.Answer("approved")
		response := send()
		if request.URL.Query().Has("include") {
			slowed.Do(func() { response.StatusCode = http.StatusTooManyRequests })
		}
		return response, nil
	}
	_, err := r.counter().Issue(t.Context(), "act_1", order())
	r.must(err)
}

func TestNoLinkCardInAUnitThatStripeCountsOtherwise(t *testing.T) {
	if _, err := (Link{}).Locks(proto.Order{Total: proto.Money{Minor: 500, Currency: "MGA"}}, time.Minute); err == nil {
		t.Fatal("a card for a hundred times as much would be made")
	}
}

func TestACardInAnotherWalletIsTriedUntilItLapses(t *testing.T) {
	r := newRig(t)
	for id, age := range map[string]time.Duration{"act_live": linkCardLife - time.Hour, "act_lapsed": linkCardLife + time.Hour} {
		started := time.Now().Add(-age)
		r.must(r.desk.ledger.reserve(Purchase{ID: id, Order: order(), Started: started, Card: "lsrq_" + id, issuer: "link", expires: started.Add(time.Minute)}, nil))
	}
	if err := r.desk.Cancel(t.Context(), "act_live"); !strings.Contains(fmt.Sprint(err), "same wallet") || r.entry("act_live").State != "cancelling" {
		t.Errorf("a card that may be live was given up: %v", err)
	}
	r.must(r.desk.Cancel(t.Context(), "act_lapsed"))
	if got := r.entry("act_lapsed"); got.Authorized != "25.99" || !strings.Contains(got.Alert, "no longer connected") {
		t.Errorf("the ledger has %+v", got)
	}
}

func TestLinksLimitIsKnownBeforeTheOwnerIsAsked(t *testing.T) {
	for ceiling, fits := range map[int64]bool{stripesim.LinkMost: true, stripesim.LinkMost + 1: false} {
		if _, err := (Link{}).Locks(proto.Order{Total: usd(100), Ceiling: usd(ceiling)}, time.Minute); (err == nil) != fits {
			t.Errorf("%d: %v", ceiling, err)
		}
	}
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	r := newRig(t)
	for renewed, want := range map[string]error{r.wallet.Token(): nil, "no better": errLinkSignIn} {
		token, renewals := "revoked", 0
		link := Link{Transport: r,
			Token:   func(context.Context) (secret.Value, error) { return secret.New(token), nil },
			Refused: func(secret.Value) error { token, renewals = renewed, renewals+1; return nil }}
		if _, err := link.Choose(t.Context(), ""); !errors.Is(err, want) || renewals != 1 {
			t.Errorf("%v after %d renewals, want %v", err, renewals, want)
		}
	}
}

func TestWhatIsLeftOfLinksDayIsKnownBeforeTheOwnerIsAsked(t *testing.T) {
	r := newRig(t)
	card, err := r.issueByLink("approved")
	r.must(err)
	r.must(r.wallet.Charge(card.Number, total))
	r.wantLink("succeeded", total)
	admit := func(cost proto.Money, needsCard bool) error {
		_, err := r.counter().Admit(t.Context(), proto.Order{Merchant: order().Merchant, Total: cost, NeedsCard: needsCard})
		return err
	}
	const left = stripesim.LinkMost - total
	if err := admit(usd(left+1), true); !strings.Contains(fmt.Sprint(err), "limit of the owner's Link wallet") {
		t.Errorf("a cent too much gave %v", err)
	}
	r.must(admit(usd(left), true))
	r.must(admit(usd(left+1), false))
	r.must(admit(proto.Money{Minor: left + 1, Currency: "MXN"}, true))
	r.set(func() { r.network = offline })
	r.must(admit(usd(left+1), true))
}
