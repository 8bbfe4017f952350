package sentinel

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// describeRequest describes an HTTP request that has an effect, from its bytes.
func (c *Call) describeRequest(r *Request, p proto.Proposal) (details []proto.Detail, err error) {
	request, target := p.Request, policy.Action{Method: p.Request.Method}
	if aimAt(&target, request.URL) != nil || !listed(c.Tool, target) {
		return nil, errUnlisted
	}
	add := func(label, value string) { details = append(details, proto.Detail{Label: label, Value: value}) }
	place := "https://" + target.Destination() + target.Path
	r.Summary, r.Action.Bytes = c.Tool.Name+": "+request.Method+" "+place, int64(len(request.URL)+len(request.Body))
	if c.worker.Account != "" {
		add("Account", c.worker.Account)
	}
	if invited := c.invitees(p); len(invited) > 0 {
		add("Sends mail to", strings.Join(invited, ", "))
		r.Summary += ", which sends mail to " + strings.Join(invited, ", ")
		r.Action.Recipients = invited
		c.likeMail(&r.Action)
	}
	if c.worker.Account == "" { // a grant must not reach beyond the place that was shown
		r.Action.Recipients = append(r.Action.Recipients, request.Method+" "+place)
	}
	details = append(details, claimed(p.Details)...)
	add("Request", request.Method+" "+place+query(request.URL))
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(request.Header[name]) {
			return nil, errors.New("a header of the request is malformed")
		}
		add("Header "+name, request.Header[name])
		r.Action.Bytes += int64(len(name) + len(request.Header[name]))
	}
	if !proto.IsText(request.Body) {
		add("Body", fmt.Sprintf("%d bytes that are not text, with SHA-256 %x", len(request.Body), sha256.Sum256(request.Body)))
	} else if len(request.Body) > 0 {
		add("Body", string(request.Body))
	}
	return details, nil
}

func query(address string) string {
	if u, err := url.Parse(address); err == nil && u.RawQuery != "" {
		return "?" + u.RawQuery
	}
	return ""
}

var attendeeLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^(?:[\w-]+\.)?(?:ATTENDEE|ORGANIZER)\b(?:"[^"\n]*"|[^:\n])*:(?:mailto:)?(.*)`)
})

// invitees are whom a server would write to: those that the worker names, and
// those in an iCalendar body whether it names them or not.
func (c *Call) invitees(p proto.Proposal) []string {
	all := slices.Clone(p.Recipients)
	unfolded := strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "", "\r", "\n").Replace(string(p.Request.Body))
	for _, line := range attendeeLine().FindAllStringSubmatch(unfolded, -1) {
		all = append(all, line[1])
	}
	return slices.DeleteFunc(sortedSet(all), func(address string) bool { return strings.EqualFold(address, c.worker.Account) })
}

// likeMail keeps a rule for another tool from sending what mail.send could not.
func (c *Call) likeMail(a *policy.Action) {
	asMail := *a
	asMail.Tool = proto.SendMailTool
	switch mail, own := c.Task.Explain(asMail), c.Task.Explain(*a); {
	case mail.Verdict == policy.Deny:
		a.Forbidden = "it sends mail, and for " + proto.SendMailTool + " " + mail.Reason
	case mail.Step == policy.StepAlwaysAsk, mail.Verdict == policy.Ask && own.Verdict == policy.Allow && own.Grant == "":
		a.Risky = true
	}
}

var (
	errUnlisted = errors.New("the request is not among those that the connector's manifest lists for this tool")
	errNoTicket = errors.New("no verdict on a call that is under way covers the request")
)

// Passage is a ticket's leave for one HTTP request.
type Passage struct {
	// Header, if not nil, was approved, and replaces whatever the client sent.
	Header http.Header
	// Done is closed when the call ends, which has to cut the request.
	Done <-chan struct{}

	class proto.Class
	call  *Call
}

// Cover makes a request count as part of its call. The owner's rules for the
// host still apply, but nobody is asked twice for want of one.
func (p *Passage) Cover(request *Request) {
	request.Action.Class, request.Process, request.followsOn = p.class, "the connector, for "+p.call.Tool.Name+" ("+p.call.ID+")", true
}

// Recheck holds a request to the manifest once it has its approved header,
// which may name another method than the header that was admitted.
func (p *Passage) Recheck(a policy.Action) error {
	if !listed(p.call.Tool, a) {
		return errUnlisted
	}
	return nil
}

// Admit finds the ticket under which a worker's request may pass, and spends it
// if the request has an effect. The request need not name its ticket: all of a
// connector's calls are one task's, and the worker could name any of them.
func (w *Worker) Admit(a *policy.Action, rawQuery string, body []byte) (*Passage, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var passage *Passage
	refusal := errNoTicket
	for _, t := range w.tickets {
		switch c := t.call; {
		case c.ended() || c.Tool.Class == proto.Local:
		case !listed(c.Tool, *a):
			refusal = errUnlisted
		case t.request != nil && same(t.request, a, rawQuery, body):
			passage = &Passage{Header: http.Header{}, Done: c.done, class: proto.Write, call: c}
			for name, value := range t.request.Header {
				passage.Header.Add(name, value)
			}
			t.request = nil
			return passage, nil
		case changesNothing(a), w.Wrapped && c.Tool.Class == proto.Write:
			passage = &Passage{Done: c.done, class: t.class, call: c}
		default:
			refusal = errors.New("the request has an effect, and is not the one that was approved or has been sent already")
		}
	}
	if passage == nil {
		return nil, refusal
	}
	return passage, nil
}

func same(approved *proto.Request, a *policy.Action, rawQuery string, body []byte) bool {
	var want policy.Action
	return aimAt(&want, approved.URL) == nil && want.Host == a.Host && want.Port == a.Port && want.Path == a.Path &&
		approved.Method == a.Method && query(approved.URL) == rawQuery && bytes.Equal(approved.Body, body)
}
