package checkout

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
)

// otherMachine shares the ledger, and nothing in memory.
func (r *rig) otherMachine() *store.DB {
	db, err := store.Open(r.Context(), filepath.Join(r.folder, "state.db"))
	r.must(err)
	db.Node = "other"
	r.Cleanup(func() { r.must(db.Close()) })
	return db
}

func TestAnyMachineAnswersForACard(t *testing.T) {
	r := newRig(t)
	r.issue()
	desks := []*Desk{r.desk, r.openOn(r.otherMachine())} // whose start must leave the card alone
	check := Request{Event: "check", Authorization: "check", Card: r.sim.Cards()[0].ID, Amount: usd(100), Billed: usd(100), Merchant: Merchant{Name: "ACME TOOLS"}}
	if !desks[1].Approve(check) || desks[0].Approve(check) {
		t.Fatal("an event did not pass exactly once")
	}
	var passed atomic.Int32
	var racers sync.WaitGroup
	for i := range 50 {
		request := check
		request.Event, request.Authorization, request.Amount, request.Billed = string(rune('A'+i)), string(rune('A'+i)), usd(10), usd(10)
		racers.Go(func() {
			if desks[i%2].Approve(request) {
				passed.Add(1)
			}
		})
	}
	if racers.Wait(); passed.Load() != 1 {
		t.Fatalf("%d passed", passed.Load())
	}
}

func TestSettleSeesAnotherMachinesAnswer(t *testing.T) {
	r := newRig(t)
	attempt, first := r.issue(), r.desk
	other := r.openOn(r.otherMachine())
	r.set(func() { r.desk = other })
	go func() { _ = r.sim.Authorize(attempt) }() // the settlement tells
	if got, err := first.Settle(t.Context(), "act_1", proto.Settle{}); err != nil || got.Amount != usd(total) {
		t.Fatalf("settled as %+v, %v", got, err)
	}
}

func TestAnyMachineCancelsAnOverdueCard(t *testing.T) {
	r := newRig(t)
	card := r.sim.AddCard()
	p := Purchase{ID: "act_1", Order: order(), Started: time.Now().Add(-time.Hour), Card: card.ID, issuer: "stripe", expires: time.Now().Add(-time.Minute)}
	r.must(ledger{r.otherMachine()}.reserve(p, nil))
	if r.desk.adoptOverdue(time.Now()); r.desk.Busy() {
		t.Fatal("its own machine was given no time")
	}
	r.desk.adoptOverdue(time.Now().Add(overdue))
	r.await("the cancellation", func() bool { return r.sim.Cards()[0].Status == "canceled" })
}

func TestRowsOfTheFirstFormatSurvive(t *testing.T) {
	r := newRig(t)
	card, path := r.sim.AddCard(), filepath.Join(t.TempDir(), "old.db")
	old, err := sql.Open("sqlite", path)
	r.must(err)
	scripts, _ := filepath.Glob("../internal/store/migrations/00[1-4]_*.sql")
	for _, name := range scripts {
		script, err := os.ReadFile(name)
		r.must(err)
		_, err = old.Exec(string(script))
		r.must(err)
	}
	_, err = old.Exec(`PRAGMA user_version = 4; INSERT INTO purchases VALUES
		('act_paid', 'https://acme-tools.test', '["Saw"]', 700, 'USD', $1, 'ic_1', $1, 700, ''),
		('act_live', 'https://acme-tools.test', '[]', 2599, 'USD', $1, $2, NULL, 0, '')`, time.Now().UnixNano(), card.ID)
	r.must(err)
	r.must(old.Close())

	db, err := store.Open(t.Context(), path)
	r.must(err)
	t.Cleanup(func() { r.must(db.Close()) })
	r.desk = r.openOn(db)
	r.await("the cancellation", func() bool { return r.entry("act_live").State == "unpaid" })
	paid := r.entry("act_paid")
	standings, _ := r.desk.Standings(t.Context(), []Budget{{Month, "", usd(1000)}})
	if r.sim.Cards()[0].Status != "canceled" || !slices.Equal(paid.Items, []string{"Saw"}) || paid.Authorized != "7.00" || paid.Card != "stripe" || standings[0].Left != "3.00" {
		t.Fatalf("%+v, with %+v left", paid, standings)
	}
}

func TestReconcile(t *testing.T) {
	r := newRig(t)
	r.must(r.sim.Authorize(r.issue()))
	r.settle(false)
	card := r.sim.Cards()[0].ID
	for _, step := range []struct {
		capture, refund           int64
		state, captured, refunded string
		alerts                    int
	}{
		{0, 0, "authorized", "0.00", "0.00", 0},
		{total, 0, "captured", "25.99", "0.00", 0},
		{1, 0, "captured", "26.00", "0.00", 1},
		{0, 100, "captured", "26.00", "1.00", 1},
		{0, 2500, "refunded", "26.00", "26.00", 1},
	} {
		r.sim.Capture(card, step.capture)
		r.sim.Refund(card, step.refund)
		got := r.reconcile()[0]
		var alerts int
		r.set(func() {
			alerts = len(slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return e.Kind != Alert }))
		})
		if got.State != step.state || got.Captured != step.captured || got.Refunded != step.refunded ||
			alerts != step.alerts || (got.Alert != "") != (alerts > 0) {
			t.Fatalf("after %+v: %+v and %d alerts", step, got, alerts)
		}
	}
}

func TestCaptureOnAnUnusedCardIsAnAlert(t *testing.T) {
	r := newRig(t)
	r.issue()
	r.settle(true)
	r.sim.Capture(r.sim.Cards()[0].ID, 500)
	r.reconcile()
	standings, _ := r.desk.Standings(t.Context(), []Budget{{Day, "", usd(500)}})
	if alert := r.entry("act_1").Alert; !strings.Contains(alert, "5.00 USD was captured, but 0.00 USD was authorized") || standings[0].Left != "0.00" {
		t.Fatalf("the alert is %q, with %+v left", alert, standings)
	}
}

func TestAPartThatWasCapturedOutlastsItsHold(t *testing.T) {
	r := newRig(t)
	r.must(r.sim.Authorize(r.issue()))
	card := r.sim.Cards()[0].ID
	r.sim.Capture(card, 1000)
	r.sim.Reverse(card)
	if got, err := r.stripe.Outcomes(t.Context(), Purchase{Card: card}); err != nil || len(got) != 1 || got[0].Held != 1000 || !got[0].Captured {
		t.Fatalf("%+v, %v", got, err)
	}
}

func TestShopThatChargesLater(t *testing.T) {
	r := newRig(t)
	later := order()
	later.Ceiling, later.Window = usd(3000), 72*time.Hour
	_, err := r.counter().Issue(t.Context(), "act_1", later)
	r.must(err)
	if got, err := r.desk.Settle(t.Context(), "act_1", proto.Settle{}); err != nil || !got.Live {
		t.Fatalf("settled as %+v, %v", got, err)
	}
	r.must(r.desk.Close())
	r.open()
	if r.counter().Screen(t.Context(), "act_2", "https://acme-tools.test/orders") == nil || r.counter().Screen(t.Context(), "act_2", "https://other.test/") != nil || !r.desk.Busy() {
		t.Fatal("the shop that holds the card is not the one that is screened")
	}
	// The desk would ask within a minute, and trusts the answer once its own yes is not fresh.
	observe := func() {
		p, err := r.desk.change("act_1", func(p *Purchase) { p.answers.Approved = time.Time{} })
		r.must(err)
		r.must(r.desk.observe(r.stripe, p))
	}
	card := r.sim.Cards()[0]
	attempt := attemptOn(card)
	r.must(r.sim.Authorize(attempt))
	r.sim.Reverse(card.ID)
	observe()
	r.must(r.sim.Authorize(attempt))
	attempt.Increment = true
	r.wantDeclined(costing(attempt, 3000-total+1), byWebhook)
	r.must(r.sim.Authorize(costing(attempt, 3000-total)))
	attempt.Increment = false
	r.wantDeclined(costing(attempt, 1), byWebhook)

	r.sim.Capture(card.ID, 3000)
	observe()
	if got := r.settle(false); got.Amount != usd(3000) || got.Live || r.counter().Screen(t.Context(), "act_2", "https://acme-tools.test/") != nil {
		t.Fatalf("settled as %+v", got)
	}
}

func TestLiveCardClosesItsShopToTheSameProfile(t *testing.T) {
	r := newRig(t)
	closed := func(browser, call, page string) bool {
		counter := r.counter()
		counter.Browser = browser
		return counter.Screen(t.Context(), call, page) != nil
	}
	const page = "https://acme-tools.test/review"
	buyer := r.counter()
	buyer.Browser = "home"
	_, err := buyer.Issue(t.Context(), "act_1", order())
	r.must(err)
	if !closed("home", "act_2", page) {
		t.Error("another task could read the page that has the card")
	}
	if closed("home", "act_1", page) || closed("work", "act_2", page) || closed("", "act_2", page) || closed("home", "act_2", "https://other.test/") {
		t.Error("more is closed than could show the card")
	}
	r.settle(true)
	if closed("home", "act_2", page) {
		t.Error("the shop stays closed after its card is cancelled")
	}
}

func TestRecentHasTheNewestAndWhatIsLive(t *testing.T) {
	r := newRig(t)
	r.issue()
	r.must(r.db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
		INSERT INTO purchases (id, merchant, items, total, currency, started, ended) SELECT 'later_' || i, '', '', 1, 'USD', $1 + i, 1 FROM n`, time.Now().UnixNano()))
	got, err := r.desk.Recent(t.Context())
	if err != nil || len(got) != 201 || got[0].ID != "later_300" || got[200].ID != "act_1" {
		t.Fatalf("%d entries, %v", len(got), err)
	}
}

func TestAnIDThatHasEndedGetsNoSecondCard(t *testing.T) {
	r := newRig(t)
	r.issue()
	r.settle(true)
	r.await("the desk to let go", func() bool { return !r.desk.Busy() })
	if _, err := r.counter().Issue(t.Context(), "act_1", order()); !errors.Is(err, ErrRepeated) {
		t.Fatalf("a second try gave %v", err)
	}
}

func TestAnExpiredHoldStillCounts(t *testing.T) {
	r := newRig(t)
	later := order()
	later.Ceiling, later.Window = usd(3000), LongestWindow
	_, err := r.counter().Issue(t.Context(), "act_1", later)
	r.must(err)
	card := r.sim.Cards()[0]
	r.must(r.sim.Authorize(attemptOn(card)))
	r.sim.Expire(card.ID)
	r.settle(true)
	if standings, err := r.desk.Standings(t.Context(), []Budget{{Month, "", usd(3000)}}); err != nil || standings[0].Spent != "25.99" {
		t.Fatalf("%+v, %v", standings, err)
	}
}

func TestOnlyCardsThatHaveMovedAreAddedUpAgain(t *testing.T) {
	r := newRig(t)
	const month = 30 * 24 * time.Hour
	var old []Purchase
	for range 2 {
		old = append(old, Purchase{Card: r.sim.AddCard().ID, Started: time.Now().Add(-month)})
		r.sim.Capture(old[len(old)-1].Card, total)
	}
	r.sim.Age(month)
	r.sim.Refund(old[0].Card, 100)
	for since, cards := range map[time.Time]int{{}: 2, time.Now(): 1} {
		if got, err := r.stripe.Statements(t.Context(), old, since); err != nil || len(got) != cards || got[old[0].Card] != (Statement{total, 100}) {
			t.Errorf("since %s: %+v, %v", since, got, err)
		}
	}
}

func TestWhatMovedWhileAnIssuerWasDisconnectedIsCaughtUpWith(t *testing.T) {
	r := newRig(t)
	const week = 7 * 24 * time.Hour
	card, upTo := r.sim.AddCard().ID, map[string]time.Time{}
	r.must(r.desk.ledger.reserve(Purchase{ID: "act_1", Order: order(), Started: time.Now().Add(-week), Card: card, issuer: "stripe", ended: true}, nil))
	r.sim.Capture(card, total)
	r.sim.Age(week)
	for _, disconnected := range []string{"stripe", ""} {
		r.set(func() { r.disconnected = disconnected })
		_, err := r.desk.catchUp(t.Context(), upTo)
		r.must(err)
	}
	if got := r.entry("act_1"); got.Captured != "25.99" || upTo["stripe"].IsZero() {
		t.Fatalf("up to %v, the ledger has %+v", upTo, got)
	}
}
