package browser

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto/network"

	"github.com/gatehouse/gatehouse/browser/forms"
	"github.com/gatehouse/gatehouse/proto"
)

// spending watches a signed-in browser for requests that would spend a card on
// file, since a script can send one from a control that looks like any other.
type spending struct {
	// page is the latest reading, from which an amount is taken. It is nil once the agent has opened another address.
	page atomic.Pointer[view]
	// excused holds from a purchase's approval, or an input of the owner's, until the agent's next step.
	excused atomic.Bool
	// wary holds from a doubtful step until the next. Such a step is most often harmless, as on
	// the page of an old order, so it is not counted; whatever it sends to the shop with an effect is.
	wary atomic.Bool
	// atTill holds from the use of a button that [forms.AtTill] until the next step or page. Its
	// label has raised no doubt, so only what a script sends under no telling name is counted.
	atTill atomic.Bool
	// asking keeps it to one question at a time, whose answer may do for the requests behind it.
	asking sync.Mutex
}

// mayPay makes a purchase of a step, so that it is in the ledger and under the budgets.
func mayPay(p proto.Proposal, amount proto.Money) proto.Proposal {
	p.Order = &proto.Order{Merchant: origin(p.URL), Total: amount, Unsure: true}
	return p
}

// watch notes what to expect of a step that is about to be taken on a page.
func (s *spending) watch(v *view, p plan) {
	s.wary.Store(p.stakes.Doubtful())
	s.atTill.Store(v.signedIn && !p.passive && forms.AtTill(v.Page, p.node))
}

// proposeStep proposes a step of the agent's, to which no earlier purchase's approval reaches.
func (g *gate) proposeStep(ctx context.Context, p proto.Proposal) (proto.Verdict, error) {
	verdict, err := g.propose(ctx, p)
	if err == nil && p.Order == nil {
		g.spending.excused.Store(false)
		g.spending.wary.Store(false)
		g.spending.atTill.Store(false)
	}
	return verdict, err
}

// forgo gives the budgets back what an allowed step would have paid, had it been taken.
func (g *gate) forgo(ctx context.Context, p proto.Proposal, verdict proto.Verdict) {
	if p.Order != nil {
		g.spending.excused.Store(false)
		_, _ = g.latest().Settle(ctx, proto.Settle{Ticket: verdict.Ticket, Abandon: true}) // failing that, it counts
	}
}

// affords reports whether a request spends nothing, or the owner lets it.
func (g *gate) affords(ctx context.Context, request *network.Request, isDocument bool) bool {
	if !g.signedIn.Load() || g.spending.excused.Load() {
		return true
	}
	sent, v := forms.Request{Method: request.Method, URL: request.URL, Body: bodyOf(request), Document: isDocument}, g.spending.page.Load()
	follows := (g.spending.wary.Load() && sent.HasEffect() || g.spending.atTill.Load() && sent.Unexplained()) &&
		v != nil && (isDocument || siteOf(v.site) == siteOf(request.URL))
	// One site's prices say nothing of what a link to another would cost.
	if v == nil || isDocument && siteOf(v.site) != siteOf(request.URL) {
		v = &view{site: request.URL}
	}
	why := "The request is named like one that spends money."
	if follows {
		why = "The request follows a step on a page that shows a card on file."
	} else if !sent.MayPay(v.Page) {
		return true
	}
	proposal, amount := navigation("Send a request to", request.URL), proto.Money{}
	if proposal.URL = v.site; v.Page != nil {
		amount = forms.AtStake(v.Page, nil)
	}
	proposal.Details = append(proposal.Details, proto.Detail{Label: whyAsked, Value: why})

	g.spending.asking.Lock()
	defer g.spending.asking.Unlock()
	// A page that tries again after a no does not get to ask again.
	return g.spending.excused.Load() || g.refused() == nil && g.hold(ctx, mayPay(proposal, amount))
}

func bodyOf(request *network.Request) string {
	var body []byte
	for _, entry := range request.PostDataEntries {
		body = append(body, entry.Bytes...)
	}
	return string(body)
}
