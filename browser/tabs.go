package browser

import (
	"context"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/gatehouse/gatehouse/browser/tree"
	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

type tabsArgs struct {
	Action string `json:"action,omitempty" jsonschema:"list (the default), switch or close"`
	Tab    string `json:"tab,omitempty" jsonschema:"a tab's id, such as t2; by default the one in use"`
}

type tabsResult struct {
	Tabs []tabEntry `json:"tabs"`
	// Page is the tab in use, if that is now another.
	Page *report `json:"page,omitempty"`
}

// tabEntry is a tab as it was last read, when its address and title were filtered with its text.
type tabEntry struct {
	ID      string `json:"tab"`
	URL     string `json:"url,omitempty"`
	Title   string `json:"title,omitempty"`
	Current bool   `json:"current,omitempty"`
}

func (s *session) manageTabs(ctx context.Context, args tabsArgs) (result tabsResult, err error) {
	if _, err := s.followTabs(ctx); err != nil {
		return result, err
	}
	before := s.tab()
	switch args.Action {
	case "", "list":
		err = s.recordReading(ctx, "List the tabs")
	case "switch":
		err = s.onTab(ctx, args.Tab, "Switch to the tab at ", s.use)
	case "close":
		err = s.onTab(ctx, args.Tab, "Close the tab at ", func(t *tab) error { s.drop(t); return nil })
	default:
		err = connectors.Fail("That is not an action; give list, switch or close.", nil)
	}
	if t := s.tab(); err == nil && t != nil && t != before {
		t.shown = nil
		result.Page = new(report)
		*result.Page, err = s.snapshot(ctx, snapshotArgs{})
	}
	result.Tabs = s.listTabs()
	return result, err
}

func (s *session) listTabs() []tabEntry {
	list := []tabEntry{}
	for _, t := range slices.Backward(s.tabs) {
		entry := tabEntry{ID: t.id, Current: t == s.tab()}
		if t.latest != nil {
			entry.URL, entry.Title = tree.Clip(t.latest.url, 2000), tree.Clip(t.latest.title, 300)
		}
		list = append(list, entry)
	}
	return list
}

// onTab proposes something that a tab's page could notice, and does it.
func (s *session) onTab(ctx context.Context, id, summary string, do func(*tab) error) error {
	i := slices.IndexFunc(s.tabs, func(t *tab) bool { return t.id == id || id == "" && t == s.tab() })
	if i < 0 {
		return connectors.Fail("No such tab is open; call browser.tabs for the list, or browser.open.", nil)
	}
	t := s.tabs[i]
	proposal := proto.Proposal{Class: proto.Fetch, Summary: summary + t.site, URL: t.site}
	if t.site == "" { // it never loaded a page
		proposal = proto.Proposal{Class: proto.Local, Summary: summary + "no address"}
	}
	if _, err := s.gate.propose(ctx, proposal); err != nil {
		return err
	}
	return do(t)
}

// use makes a tab the one in use. A dialog must be answered first, since it
// stops every tab that shares its renderer.
func (s *session) use(t *tab) error {
	if s.tab().openDialog() != nil {
		return errDialog
	}
	s.tabs = append(slices.DeleteFunc(s.tabs, func(other *tab) bool { return other == t }), t)
	return nil
}

func (s *session) drop(t *tab) {
	s.tabs = slices.DeleteFunc(s.tabs, func(other *tab) bool { return other == t })
	t.close()
}

// dropStuck closes a tab that has hung or crashed, and any that shared its renderer.
func (s *session) dropStuck(stuck *tab) {
	s.drop(stuck)
	tabs, errs := slices.Clone(s.tabs), make([]error, len(s.tabs))
	var all sync.WaitGroup
	for i, t := range tabs {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(t.ctx, restlessAfter)
			defer cancel()
			errs[i] = send(ctx, t, page.GetFrameTree, cdp.Empty{})
		})
	}
	all.Wait()
	for i, t := range tabs {
		if errs[i] != nil && t.openDialog() == nil {
			s.drop(t)
		}
	}
}
