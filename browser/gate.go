package browser

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"

	"github.com/gatehouse/gatehouse/browser/tree"
	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

const (
	// maxSummary is the length of a proposal's one line, in bytes.
	maxSummary = 300
	// A verdict that takes longer than ownersTime is the owner's. Quicker ones
	// buy no time, or a page could hold a call for ever by moving on and on.
	ownersTime = 500 * time.Millisecond
	maxWaits   = 20
)

// gate is the browser's one line to Sentinel. Besides the tools' proposals it
// makes one for every page that any tab is about to load, whatever the cause.
type gate struct {
	secrets  secrets
	jar      jar
	spending spending
	// signedIn says that the profile is named, or that a login, a handle or the owner has been in the browser.
	signedIn atomic.Bool

	mu         sync.Mutex
	call       *connectors.Call // the latest
	cleared    string           // an address that this call has just been allowed to load
	refusal    error            // of a request during this call
	asking     int              // requests that wait for a verdict
	asked      time.Time        // since when there have been any
	waits      []wait           // the latest times during which there were
	confined   []confined       // the secrets that this call has filled in
	fileWanted bool             // a file is to be saved, not shown
}

type wait struct{ from, to time.Time }

func (g *gate) begin(call *connectors.Call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.call, g.cleared, g.refusal, g.confined = call, "", nil, nil
}

func (g *gate) latest() *connectors.Call {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.call
}

// propose asks Sentinel, which logs what it is asked, so secrets come out first.
func (g *gate) propose(ctx context.Context, p proto.Proposal) (proto.Verdict, error) {
	words, namesPage := strings.CutSuffix(p.Summary, p.URL)
	if p.Summary, p.URL = g.secrets.scrub(words), g.secrets.scrub(p.URL); namesPage {
		p.Summary += p.URL // apart, so that its host is never masked
	}
	p.Summary, p.Takeover = tree.Clip(p.Summary, maxSummary), g.secrets.scrub(p.Takeover)
	p.Details = slices.Clone(p.Details)
	for i := range p.Details {
		p.Details[i].Value = g.secrets.scrub(p.Details[i].Value)
	}
	verdict, err := g.latest().Propose(ctx, p)
	if err == nil && p.Order != nil {
		g.spending.excused.Store(true)
	}
	return verdict, err
}

// navigation shows the owner all of an address, since all of it is sent.
func navigation(verb, address string) proto.Proposal {
	p := proto.Proposal{Class: proto.Fetch, Summary: verb + " " + address, URL: address}
	if len(p.Summary) > maxSummary {
		p.Details = []proto.Detail{{Label: "Address", Value: address}}
	}
	return p
}

// clear proposes a navigation before the browser starts on it.
func (g *gate) clear(ctx context.Context, address string) error {
	if !isWeb(address) {
		return errNotWeb()
	}
	_, err := g.proposeStep(ctx, navigation("Open", address))
	if err == nil {
		g.expect(address)
	}
	return err
}

// expect lets the next request for an address that has been judged pass.
func (g *gate) expect(address string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cleared = address
	g.spending.page.Store(nil)
}

// guard holds requests until they are judged. It listens on the
// browser, not on a tab, so that a pop-up's first request is held too.
func (g *gate) guard(c *chromium) error {
	paused := cdp.Events(c.ctx, c, fetch.RequestPaused)
	go func() {
		for event, err := range paused {
			if err == nil {
				go g.decide(c, event)
			}
		}
	}()
	return g.intercept(c)
}

// intercept has Chromium hold requests for documents, and once it is signed in those of scripts too.
func (g *gate) intercept(c *chromium) error {
	patterns := []*fetch.RequestPattern{{ResourceType: network.ResourceTypeDocument}}
	if g.signedIn.Load() {
		for _, kind := range []network.ResourceType{network.ResourceTypeXHR, network.ResourceTypeFetch, network.ResourceTypePing} {
			patterns = append(patterns, &fetch.RequestPattern{ResourceType: kind})
		}
	}
	return send(c.ctx, c, fetch.Enable, fetch.EnableParams{Patterns: patterns})
}

// decide ignores errors from Chromium, which mean that the request has gone.
func (g *gate) decide(c *chromium, event fetch.EventRequestPaused) {
	id, request, isDocument := event.RequestID, event.Request, event.ResourceType == network.ResourceTypeDocument
	switch {
	case event.ResponseStatusCode != 0 || event.ResponseErrorReason != "":
		saveIfFile(c, event)
	case strings.HasSuffix(request.URL, blankPath()):
		_ = send(c.ctx, c, fetch.FulfillRequest, fetch.FulfillRequestParams{RequestID: id, ResponseCode: http.StatusOK,
			ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}}, Body: []byte(`<link rel="icon" href="data:,">`)})
	case (!isDocument || g.admits(c, event)) && g.affords(c.ctx, request, isDocument):
		_ = send(c.ctx, c, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: id, InterceptResponse: new(isDocument && g.wantsFile())})
	default: // an aborted navigation leaves the old page in place
		_ = send(c.ctx, c, fetch.FailRequest, fetch.FailRequestParams{RequestID: id, ErrorReason: network.ErrorReasonAborted})
	}
}

// admits judges a request for a document.
func (g *gate) admits(c *chromium, event fetch.EventRequestPaused) bool {
	request := event.Request
	return !g.strays(request) && (isSubframe(c, event.FrameID) || g.allows(c.ctx, request) && g.jar.stock(c, origin(request.URL)) == nil)
}

// isSubframe goes by a top frame having the id of its tab, and is false in doubt.
func isSubframe(c *chromium, frame cdp.FrameID) bool {
	all, err := cdp.Call(c.ctx, c, target.GetTargets, target.GetTargetsParams{})
	return err == nil && frame != "" && !slices.ContainsFunc(all.TargetInfos, func(info *target.Info) bool {
		return string(info.TargetID) == string(frame) && info.Type != "iframe"
	})
}

func (g *gate) allows(ctx context.Context, request *network.Request) bool {
	g.spending.atTill.Store(false) // what the next page sends as it opens is not the button's
	if g.expected(request.URL + request.URLFragment) {
		return true
	}
	if !isWeb(request.URL) {
		g.refuse(errNotWeb())
		return false
	}
	verb := "Open"
	if request.Method != http.MethodGet {
		verb = "Send a form to"
	}
	proposal := navigation(verb, request.URL)
	proposal.Load = true
	return g.hold(ctx, proposal)
}

// expected is true once for the address that was given to [gate.expect].
func (g *gate) expected(address string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.cleared != address {
		return false
	}
	g.cleared = ""
	return true
}

// hold proposes a request that Chromium has paused, and notes how long that took and any refusal.
func (g *gate) hold(ctx context.Context, proposal proto.Proposal) bool {
	g.mu.Lock()
	if g.asking++; g.asking == 1 {
		g.asked = time.Now()
	}
	g.mu.Unlock()

	_, err := g.propose(ctx, proposal)
	if err != nil {
		g.refuse(err)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.asking--; g.asking == 0 && time.Since(g.asked) > ownersTime {
		g.waits = append(g.waits[max(len(g.waits)-maxWaits, 0):], wait{g.asked, time.Now()})
	}
	return err == nil
}

func (g *gate) refuse(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusal = err
}

// refused is why a request during this call was not allowed, or nil.
func (g *gate) refused() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusal
}

// patience is how much is left of a time limit that began at start. The time
// that the owner takes to answer is not held against a page.
func (g *gate) patience(start time.Time, limit time.Duration) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.asking > 0 && time.Since(g.asked) > ownersTime {
		return limit
	}
	left := limit - time.Since(start)
	for _, w := range g.waits {
		left += max(min(w.to.Sub(w.from), w.to.Sub(start)), 0)
	}
	return min(left, limit)
}
