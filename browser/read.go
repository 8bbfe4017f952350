package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/browser/tree"
	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

const (
	budget     = 24_000 // bytes of tree in one reply: about 6,000 tokens
	maxMatches = 50
)

// report is the page, or what has changed on it.
type report struct {
	URL   string `json:"url"`
	Title string `json:"title"`
	Tree  string `json:"tree,omitempty"`
	// Changes replaces Tree after an action that left the document in place.
	Changes string `json:"changes,omitempty"`
	// Next is the line at which a tree that was cut goes on.
	Next int `json:"next,omitempty"`
	// Hidden counts pieces of text that were left out because nobody could see them.
	Hidden int     `json:"hidden,omitempty"`
	Dialog *dialog `json:"dialog,omitempty"`
}

type dialog struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

type snapshotArgs struct {
	Full bool `json:"full,omitempty" jsonschema:"the whole page, however long"`
	From uint `json:"from,omitempty" jsonschema:"the line to start at: next from a tree that was cut, or line from browser.find"`
}

func (s *session) snapshot(ctx context.Context, args snapshotArgs) (report, error) {
	v, err := s.lookLocally(ctx, "Read the page")
	if err != nil {
		return s.reportDialog(err)
	}
	if args.From > uint(len(v.lines)) {
		return report{}, connectors.Fail(fmt.Sprintf("The tree has only %d lines; give a smaller from.", len(v.lines)), nil)
	}
	s.tab().shown = v
	return v.report(max(int(args.From), 1), args.Full), nil
}

// lookLocally reads the page, and has Sentinel record that it was read.
func (s *session) lookLocally(ctx context.Context, summary string) (*view, error) {
	v, err := s.look(ctx)
	if refusal := s.recordReading(ctx, summary); refusal != nil {
		return nil, refusal
	}
	return v, err
}

func (s *session) recordReading(ctx context.Context, summary string) error {
	proposal := proto.Proposal{Class: proto.Local, Summary: summary}
	if t := s.tab(); t != nil {
		proposal.URL = t.site
	}
	_, err := s.gate.propose(ctx, proposal)
	return err
}

// report gives the tree from a line on; the first is 1.
func (v *view) report(from int, full bool) report {
	r := report{URL: tree.Clip(v.url, 2000), Title: tree.Clip(v.title, 300), Hidden: v.Hidden}
	lines := v.lines[from-1:]
	if n := fitting(lines); !full && n < len(lines) {
		r.Next = from + n
		lines = append(slices.Clip(lines[:n]), fmt.Sprintf(
			"(cut: %d more lines; go on with browser.snapshot {\"from\": %d}, or use browser.find)", len(lines)-n, r.Next))
	}
	r.Tree = strings.Join(lines, "\n")
	return r
}

// fitting is how many of the lines fit the budget.
func fitting(lines []string) int {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > budget {
			return i
		}
	}
	return len(lines)
}

// reportDialog turns errDialog into a report, and passes other errors on.
func (s *session) reportDialog(err error) (report, error) {
	if t := s.tab(); errors.Is(err, errDialog) && t != nil {
		if open := t.openDialog(); open != nil {
			scrub := s.gate.secrets.scrub
			return report{URL: scrub(open.URL), Dialog: &dialog{string(open.Type), tree.Clip(scrub(open.Message), 2000)}}, nil
		}
	}
	return report{}, err
}

// aftermath waits for the page to react to an action that ended with err, and
// reports what has changed since the agent last saw it.
func (s *session) aftermath(ctx context.Context, err error) (report, error) {
	if err == nil {
		err = s.settle(ctx)
	}
	if refusal := s.gate.refused(); refusal != nil {
		if t := s.tab(); t != nil && t.document == "" && len(s.tabs) > 1 { // a pop-up that was left blank
			s.closeTab()
		}
		return report{}, refusal
	}
	if err != nil {
		return s.reportDialog(err)
	}
	return s.reportChanges(ctx)
}

func (s *session) reportChanges(ctx context.Context) (report, error) {
	v, err := s.look(ctx)
	if err != nil {
		return s.reportDialog(err)
	}
	return s.changes(v), nil
}

func (s *session) changes(v *view) report {
	before := s.tab().shown
	s.tab().shown = v
	r := v.report(1, false)
	if before == nil {
		return r
	}
	changes := slices.Concat(missing("- ", before.lines, v.lines), missing("+ ", v.lines, before.lines))
	if fitting(changes) == len(changes) {
		if r.Tree, r.Next, r.Changes = "", 0, strings.Join(changes, "\n"); len(changes) == 0 {
			r.Changes = "(none)"
		}
	}
	return r
}

// missing marks and returns the lines that others lacks. Lines that have only moved do not count.
func missing(mark string, lines, others []string) []string {
	spare := make(map[string]int, len(others))
	for _, line := range others {
		spare[line]++
	}
	var marked []string
	for _, line := range lines {
		if spare[line]--; spare[line] < 0 && line != "" {
			marked = append(marked, mark+strings.TrimSpace(line))
		}
	}
	return marked
}

type findArgs struct {
	Text string `json:"text" jsonschema:"words in a control's name or in the page's text, in any case"`
}

type match struct {
	Ref  string `json:"ref"`
	Role string `json:"role"`
	Name string `json:"name"`
	// Line is where text is in the tree. Text has no ref.
	Line int `json:"line,omitempty"`
}

type findResult struct {
	Matches []match `json:"matches"`
	More    int     `json:"more,omitempty"`
}

// find searches only what a snapshot would show, so it is no way to guess a secret.
func (s *session) find(ctx context.Context, args findArgs) (findResult, error) {
	wanted, err := searchText(args.Text)
	if err != nil {
		return findResult{}, err
	}
	v, err := s.lookLocally(ctx, "Search the page")
	if err != nil {
		return findResult{}, err
	}
	matches := v.search(wanted)
	shown := min(len(matches), maxMatches)
	return findResult{matches[:shown], len(matches) - shown}, nil
}

func searchText(text string) (string, error) {
	wanted := strings.ToLower(strings.Join(strings.Fields(text), " "))
	if wanted == "" {
		return "", connectors.Fail("The text is empty; give some words to look for.", nil)
	}
	return wanted, nil
}

func (v *view) search(wanted string) []match {
	var exact, partial, text []match
	named := map[string]bool{}
	for i, control := range v.Controls {
		name, found := strings.ToLower(v.names[i]), match{Ref: control.Ref, Role: control.Role, Name: tree.Clip(v.names[i], 200)}
		if name == wanted {
			exact = append(exact, found)
		} else if strings.Contains(name, wanted) {
			partial = append(partial, found)
		} else {
			continue
		}
		named[control.Ref] = true
	}
	for i, line := range v.lines {
		if at := strings.Index(strings.ToLower(line), wanted); at >= 0 && !mentions(line, named) {
			excerpt := strings.ToValidUTF8(line[min(max(at-80, 0), len(line)):], "")
			text = append(text, match{Role: "text", Name: tree.Clip(strings.TrimSpace(excerpt), 200+len(wanted)), Line: i + 1})
		}
	}
	return append([]match{}, slices.Concat(exact, partial, text)...)
}

// mentions reports whether a line of the tree has one of the refs.
func mentions(line string, refs map[string]bool) bool {
	for part := range strings.SplitSeq(line, "[") {
		if ref, _, _ := strings.Cut(part, "]"); refs[ref] {
			return true
		}
	}
	return false
}

type scrollArgs struct {
	Direction string `json:"direction,omitempty" jsonschema:"down (the default), up, top or bottom"`
	Ref       string `json:"ref,omitempty" jsonschema:"a control inside the part to scroll; by default the page"`
}

// scroll is an input like any other: a page can watch it, and so be sent a message by it.
func (s *session) scroll(ctx context.Context, args scrollArgs) (report, error) {
	screens, ok := map[string]float64{"": 0.9, "down": 0.9, "up": -0.9, "bottom": 1e4, "top": -1e4}[args.Direction]
	if !ok {
		return report{}, connectors.Fail("That is not a direction; give down, up, top or bottom.", nil)
	}
	return s.input(ctx, cmp.Or(args.Ref, thePage), func(v *view, node *tree.Node) (plan, error) {
		return plan{
			summary: "Scroll " + cmp.Or(args.Direction, "down"), passive: true,
			do: onHandle(v, node, func(ctx context.Context, h handle) error {
				_, err := run[bool](ctx, h, "scroll", screens)
				return err
			}),
		}, nil
	})
}
