package forms

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/browser/tree"
)

// maxBody is how much of a request's body is searched for the name of an operation.
const maxBody = 64 << 10

// Each has to match a whole name, or an article called "buy now, pay later" would be a purchase.
var (
	// orderingNames spend by any method.
	orderingNames = phrases(`^(place ?order|(buy|order|pay) ?now|(one|1) ?click ?(buy|order|purchase|checkout)|(instant|quick) ?(buy|purchase)|charge ?(card|customer))$`)
	// spendingNames spend by a method that has an effect.
	spendingNames = phrases(
		`^(place|submit|confirm|complete|create|finali[sz]e|make|process|capture) ?(order|purchase|payment|booking|charge|subscription)$`,
		`^(order|purchase|payment|checkout|booking) ?(place|submit|confirm|complete|create|finali[sz]e|capture)$`,
		`^(buy|purchase|pay|charge|reorder|donate|top ?up|(one|1) ?click|complete ?checkout)$`)
	// tillNames are used for much else, so they count only on a page that is ready to be paid.
	// A "payment" is left out: that is what checkouts call the step at which a way to pay is chosen.
	tillNames = phrases(`^(order|booking|transaction|subscription|subscribe|upgrade|renew|confirm|complete|finali[sz]e)$`)
	// A POST to one of these adds to it or lists it. The second kind needs a page that is ready to be paid.
	spendingLists = phrases(`^(purchases|charges)$`)
	tillLists     = phrases(`^(orders|payments|bookings|transactions|subscriptions)$`)
	pagingNames   = phrases(`^(page( ?(size|number|token))?|per ?page|offset|cursor|sort( ?by)?|filters?)$`)
	// preparingNames are those of the steps that draw an order up. They may be part of a name.
	preparingNames = phrases(`\b(basket|cart|bag\b|wish ?list|coupon|promo|discount|voucher|address|shipping|delivery|tax|consent|cookie|search)`)
	// Statistics are sent to addresses like these, and name whatever was clicked or bought.
	statisticsFolders = phrases(`^(analytics|telemetry|metrics|beacon|pixel|tracking)$`)
	statisticsNames   = phrases(`^(collect|track|events?|logs?)$`)

	// operation finds what a request to one address for everything says that it does.
	operation = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\b(?:operationName|action|method|op)"?\s*[:=]\s*"?|\bmutation\s+|wc-ajax=)([\w-]+)`)
	})
)

// Request is what a page is about to send.
type Request struct {
	Method, URL, Body string
	// Document is set for a link or a form, whose address an agent may have chosen.
	Document bool
}

// MayPay judges a request by what its programmers have called it, which a
// harmless label does not change. page is the one that sends it, or nil while that is being opened.
func (r Request) MayPay(page *tree.Page) bool {
	path, arguments := r.parts()
	if r.onlyLooks(path) {
		return false
	}
	names := namesOf(path, arguments)
	isList := func(v vocabulary) bool { return v.in(last(path)) && !r.pages() }
	says := func(v vocabulary) bool { return slices.ContainsFunc(names, v.in) }
	switch {
	case says(orderingNames):
		return true
	case !r.changes():
		return false
	case says(spendingNames), (page != nil || r.Document) && isList(spendingLists):
		return true
	}
	return page != nil && (says(tillNames) || isList(tillLists)) &&
		(showsSavedCard(page.Uncovered()) || SavedCardChosen(page) || ReadBill(page.Uncovered(), nil).Totalled)
}

// HasEffect reports whether a request could pay, whatever it is called.
func (r Request) HasEffect() bool {
	path, _ := r.parts()
	return r.changes() && !r.onlyLooks(path)
}

// Unexplained reports whether a script's request could pay, and is not named for anything else that a checkout does.
func (r Request) Unexplained() bool {
	return !r.Document && r.HasEffect() && !r.pages() && !slices.ContainsFunc(namesOf(r.parts()), preparingNames.in)
}

func (r Request) changes() bool {
	return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodDelete}, r.Method)
}

// onlyLooks is true of a script's statistics and GraphQL queries.
func (r Request) onlyLooks(path []string) bool {
	if r.Document {
		return false
	}
	if slices.ContainsFunc(path, statisticsFolders.in) || statisticsNames.in(last(path)) {
		return true
	}
	var graphQL struct{ Query string }
	return strings.Contains(last(path), "ql") && json.Unmarshal([]byte(r.Body), &graphQL) == nil && graphQL.Query != "" && !strings.Contains(r.Body, "mutation")
}

// pages reports whether a request asks for a part of a list. It goes by
// the names of the arguments only, since an agent may have typed their values.
func (r Request) pages() bool {
	_, query, _ := strings.Cut(r.URL, "?")
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(r.Body), &members) != nil && !strings.ContainsAny(r.Body, "\"\n") {
		query += "&" + r.Body
	}
	values, _ := url.ParseQuery(query) // it gives those that it can read
	names := slices.AppendSeq(slices.Collect(maps.Keys(values)), maps.Keys(members))
	return slices.ContainsFunc(names, func(name string) bool { return pagingNames.in(fold(name)) })
}

// parts are the words of the path, without ids, and the query with the start of the body.
func (r Request) parts() (path []string, arguments string) {
	address, err := url.Parse(r.URL)
	if err != nil {
		address = &url.URL{}
	}
	for segment := range strings.SplitSeq(address.Path, "/") {
		segment, _, _ = strings.Cut(segment, ".")
		if word := fold(segment); word != "" && (!strings.ContainsAny(word, "0123456789") || strings.Contains(word, "click")) {
			path = append(path, word)
		}
	}
	return path, address.RawQuery + "\n" + r.Body[:min(len(r.Body), maxBody)]
}

// namesOf gives the last word of a path, the last two together, and the operations among the arguments.
func namesOf(path []string, arguments string) []string {
	names := []string{last(path), strings.Join(path[max(0, len(path)-2):], " ")}
	for _, found := range operation().FindAllStringSubmatch(arguments, -1) {
		names = append(names, strings.TrimSuffix(fold(found[1]), " mutation"))
	}
	return names
}

func last(path []string) string { return strings.Join(path[max(0, len(path)-1):], "") }
