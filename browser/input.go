package browser

import (
	"context"
	"reflect"
	"slices"

	"github.com/gatehouse/gatehouse/browser/forms"
	"github.com/gatehouse/gatehouse/browser/tree"
	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

// plan is an input, worked out from one view of the page.
type plan struct {
	// node is where the input goes: a control, or the page's root.
	node    *tree.Node
	address string // of the node's frame
	summary string
	details []proto.Detail
	stakes  forms.Stakes
	files   []proto.File
	// passive says that the node is not used: it may be disabled, and gets no focus.
	passive bool
	// ownSteps says that do has parts, and gives each its own time.
	ownSteps bool
	do       func(context.Context) error
}

// planner makes the plan for an input to a node.
type planner func(*view, *tree.Node) (plan, error)

// input proposes an input and carries it out. The plan is made twice, before
// and after the verdict, and has to come out the same: the owner may take
// minutes, and the page does not stand still.
func (s *session) input(ctx context.Context, ref string, prepare planner) (report, error) {
	proposal, err := s.draft(ctx, ref, prepare)
	if err != nil {
		return report{}, err
	}
	verdict, err := s.gate.proposeStep(ctx, proposal)
	if err != nil {
		return report{}, err
	}
	p, now, err := s.plan(ctx, ref, prepare)
	if err == nil && !reflect.DeepEqual(now, proposal) {
		s.tab().drifts, err = true, errChanged()
	}
	if err != nil {
		s.gate.forgo(ctx, proposal, verdict)
		return report{}, err
	}
	s.gate.spending.watch(s.tab().latest, p)
	if !p.passive {
		s.tab().focus = p.node.Ref
	}
	if p.ownSteps {
		return s.aftermath(ctx, p.do(ctx))
	}
	return s.aftermath(ctx, s.step(ctx, func(ctx context.Context, _ *tab) error { return p.do(ctx) }))
}

// thePage stands for a ref, where input goes to no control.
const thePage = "\x00"

// draft spares a reading where the last one is likely to hold. It need not be
// right: nothing is done unless a fresh reading gives the same proposal.
func (s *session) draft(ctx context.Context, ref string, prepare planner) (proto.Proposal, error) {
	if t := s.tab(); t != nil && t.latest != nil && !t.drifts && t.trouble() == nil && t.latest.activity == t.activitySoFar() {
		if p, err := t.latest.plan(ref, prepare); err == nil && p.stakes.Risk == "" {
			return t.latest.proposal(p), nil
		}
	}
	_, proposal, err := s.plan(ctx, ref, prepare)
	return proposal, err
}

func (s *session) plan(ctx context.Context, ref string, prepare planner) (plan, proto.Proposal, error) {
	v, err := s.look(ctx)
	if err != nil {
		return plan{}, proto.Proposal{}, err
	}
	p, err := v.plan(ref, prepare)
	if err != nil {
		return plan{}, proto.Proposal{}, err
	}
	return p, v.proposal(p), nil
}

// plan works out an input, and refuses one that must not be proposed.
func (v *view) plan(ref string, prepare planner) (p plan, err error) {
	node := v.Top.Root
	if ref != thePage {
		if node, err = v.control(ref); err != nil {
			return plan{}, err
		}
	}
	switch p, err = prepare(v, node); {
	case err != nil:
		return plan{}, err
	case p.stakes.Pays:
		return plan{}, connectors.Fail("That would spend money, which needs the owner's approval; call checkout.inspect, then checkout.pay with the button's ref.", nil)
	case node.Disabled() && !p.passive:
		return plan{}, connectors.Fail("That control is disabled; do what the page asks for first.", nil)
	case p.node == nil:
		p.node, p.address = node, v.address(node)
	}
	return p, nil
}

func (v *view) proposal(p plan) proto.Proposal {
	proposal := proto.Proposal{Class: proto.Fetch, Summary: p.summary, Details: p.details, URL: p.address, Files: p.files}
	if p.stakes.Risk != "" {
		proposal.Details = append(proposal.Details, formDetails(v, p.node, nil)...)
	}
	if v.signedIn && p.stakes.MayPay() {
		proposal = mayPay(proposal, forms.AtStake(v.Page, p.priced()))
	}
	return withRisk(proposal, p.stakes)
}

// priced is the control whose words may name the price, or nil.
func (p plan) priced() *tree.Node {
	if p.node.Role == "" || p.node.Editable() {
		return nil
	}
	return p.node
}

const whyAsked = "Why you are asked"

func withRisk(proposal proto.Proposal, stakes forms.Stakes) proto.Proposal {
	if stakes.Risk != "" {
		proposal.Risky = true
		proposal.Details = append(proposal.Details, proto.Detail{Label: whyAsked, Value: stakes.Risk})
	}
	return proposal
}

// formDetails shows the owner what is written in the fields that go with a control.
func formDetails(v *view, control *tree.Node, except []*tree.Node) []proto.Detail {
	var details []proto.Detail
	form := control.Form()
	for _, field := range v.Controls {
		if field.Editable() && field.Value != "" && !field.Secret && field.Form() == form && !slices.Contains(except, field) {
			details = append(details, proto.Detail{Label: "Field", Value: tree.Clip(field.Name, 100) + ": " + tree.Clip(field.Value, 500)})
		}
	}
	return details
}

func onHandle(v *view, n *tree.Node, do func(context.Context, handle) error) func(context.Context) error {
	return func(ctx context.Context) error {
		h, err := v.hold(ctx, n)
		if err != nil {
			return err
		}
		return do(ctx, h)
	}
}
