package policy

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
)

// dice makes rules and actions from few enough parts that they often meet.
type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) path(segments ...string) (path string) {
	for range 1 + d.IntN(3) {
		path += "/" + pick(d, segments...)
	}
	return path
}

func (d dice) rule() Rule {
	r := Rule{Then: pick(d, Allow, Allow, Allow, Allow, Ask, Deny), Source: "config.toml:1"}
	r.Tainted, r.Trusted = r.Then == Allow && d.oneIn(3), r.Then == Allow && d.oneIn(6)
	if d.oneIn(6) {
		r.Tool = pick(d, "mail.send", "mail.*", "browser.*", "*")
		if d.oneIn(2) {
			return r
		}
	}
	r.Host = host(pick(d, "a.test", "a.test", "*.a.test", "x.a.test", "*", "a.test:443", "a.test:22", "10.0.0.1"))
	r.Methods = pick(d, nil, nil, []string{"GET"}, []string{"POST", "GET"}, []string{"DELETE"})
	if d.oneIn(2) {
		r.Path = d.path("a", "A", "b", "*", "**", "a*", "{a,b}", "a%2Fb", "", "graphql")
	}
	switch d.IntN(12) {
	case 0:
		r.Pushes = &Pushes{Branches: pick(d, nil, []string{"main"}), Force: d.oneIn(2)}
	case 1:
		r.Mutations = []string{pick(d, "add", "*")}
	case 2:
		r.Body = map[string][]string{"chat": {"1"}}
	}
	return r
}

func (d dice) rules() (rules []Rule) {
	for range d.IntN(8) {
		rules = append(rules, d.rule())
	}
	return rules
}

func (d dice) action() *Action {
	a := &Action{Class: pick(d, proto.Classes()...), Risky: d.oneIn(20), Bytes: d.Int64N(20)}
	if d.oneIn(5) {
		a.Tool, a.Account = pick(d, "mail.send", "mail.read"), pick(d, "one", "two")
		a.Recipients = pick(d, nil, []string{"a@mail.test"}, []string{"a@mail.test", "b@mail.test"})
		return a
	}
	a.Class, a.Protocol = pick(d, proto.Fetch, proto.Write), pick(d, HTTPS, HTTPS, HTTPS, HTTP, TCP, Browser)
	a.Host, a.Port = pick(d, "a.test", "a.test", "x.a.test", "b.test", "10.0.0.1"), pick[uint16](d, 443, 443, 80, 22)
	if a.Protocol == TCP {
		a.Class = proto.Write
		return a
	}
	a.Method, a.Opaque, a.Ambient = pick(d, "GET", "POST", "DELETE"), d.oneIn(8), d.oneIn(20)
	a.Path = d.path("a", "a", "A", "b", "%61", "a%2fb", "a;x", "", ".", "..", "graphql")
	a.Fields = map[string][]string{"chat": pick(d, nil, []string{"1"}, []string{"1", "2"})}
	switch d.IntN(8) {
	case 0:
		a.Push = &Push{[]Ref{{pick(d, "refs/heads/main", "refs/heads/x"), d.oneIn(2)}}}
	case 1:
		a.GraphQL = &GraphQL{pick(d, []string{"add"}, []string{"add", "drop"})}
	case 2:
		a.Implied = "DELETE"
	}
	return a
}

func (d dice) situation(a *Action) Situation {
	s := Situation{Tainted: d.oneIn(3), Suspect: d.oneIn(5), Approved: d.oneIn(10)}
	for range d.IntN(3) {
		s.Grants = append(s.Grants, Grant{"g", pick(d, a, d.action()).Cover(), d.oneIn(2), d.Int64N(20)})
	}
	return s
}

// forAll checks a property of random cases, and that they reach every verdict.
func forAll(t *testing.T, holds func(d dice, rules []Rule, a *Action, s Situation, before Decision) bool) {
	d, seen := dice{rand.New(rand.NewPCG(1, 2))}, map[Step]int{}
	for i := range 30_000 {
		rules, a := d.rules(), d.action()
		s := d.situation(a)
		before := decide(rules, a, s)
		if seen[before.Step]++; !holds(d, slices.Clone(rules), a, s, before) {
			t.Fatalf("case %d: %+v\nrules %+v\naction %+v\nsituation %+v", i, before, rules, a, s)
		}
	}
	for step := StepForbidden; step <= StepDefault; step++ {
		if seen[step] < 100 {
			t.Errorf("step %d decided only %d cases", step, seen[step])
		}
	}
}

func decide(rules []Rule, a *Action, s Situation) Decision {
	return New(Settings{Rules: rules, TaintedBytes: 25}).Decide(a, s)
}

func noLooser(after, before Decision) bool {
	order := []Verdict{Allow, Ask, Deny}
	return slices.Index(order, after.Verdict) >= slices.Index(order, before.Verdict)
}

func TestDenyAndAskRulesNeverLoosen(t *testing.T) {
	forAll(t, func(d dice, rules []Rule, a *Action, s Situation, before Decision) bool {
		rule := d.rule()
		rule.Then, rule.Tainted, rule.Trusted = pick(d, Deny, Ask), false, false
		return noLooser(decide(slices.Insert(rules, d.IntN(len(rules)+1), rule), a, s), before)
	})
}

func TestMarksNeverLoosen(t *testing.T) {
	forAll(t, func(d dice, rules []Rule, a *Action, s Situation, before Decision) bool {
		pick(d, func() { s.Tainted = true }, func() { s.Suspect = true }, func() { a.Disclosure = "an address" },
			func() { a.Risky = true }, func() { a.Opaque = true }, func() { a.Bytes += 10 })()
		return noLooser(decide(rules, a, s), before)
	})
}

func TestOrderDoesNotMatter(t *testing.T) {
	forAll(t, func(d dice, rules []Rule, a *Action, s Situation, before Decision) bool {
		d.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		slices.Reverse(s.Grants)
		after := decide(rules, a, s)
		return after.Verdict == before.Verdict && after.Step == before.Step
	})
}

func TestIndexMissesNoRule(t *testing.T) {
	forAll(t, func(_ dice, rules []Rule, a *Action, _ Situation, _ Decision) bool {
		p, path := New(Settings{Rules: rules}), readPath(a.Path)
		found := slices.Collect(p.candidates(a, &path))
		for i := range rules {
			rule := compiled{&rules[i], readPath(rules[i].Path)}
			if rule.matches(a, &path) && !slices.ContainsFunc(found, func(c *compiled) bool { return c.Rule == rule.Rule }) {
				return false
			}
		}
		return true
	})
}

func TestWhatARuleAllowsItCouldDeny(t *testing.T) {
	forAll(t, func(d dice, _ []Rule, a *Action, _ Situation, _ Decision) bool {
		rule := d.rule()
		rule.Then, rule.Pushes = Allow, nil // force means another thing in a deny rule
		if step := decide([]Rule{rule}, a, Situation{}).Step; step != StepAllowed && step != StepTrusted {
			return true
		}
		rule.Then = Deny
		return decide([]Rule{rule}, a, Situation{}).Verdict == Deny
	})
}

func TestGrantsCoverOnlyWhatWasShown(t *testing.T) {
	d, covered := dice{rand.New(rand.NewPCG(3, 4))}, 0
	for range 100_000 {
		shown, other := d.action(), d.action()
		b := *shown
		pick(d, func() { b.Host = other.Host }, func() { b.Port = other.Port }, func() { b.Protocol = other.Protocol }, func() { b.Class = other.Class },
			func() { b.Method = other.Method }, func() { b.Path = other.Path }, func() { b.Implied = other.Implied }, func() { b.Push = other.Push },
			func() { b.GraphQL = other.GraphQL }, func() { b.Recipients = other.Recipients }, func() { b.Account = other.Account }, func() { b = *other })()
		if decide(nil, &b, Situation{Grants: []Grant{{ID: "g", Cover: shown.Cover()}}}).Grant == "" {
			continue
		}
		covered++
		same := b.Class == shown.Class && b.Host == shown.Host && !b.Risky && b.Class != proto.Purchase && b.Cover().String() == shown.Cover().String()
		switch {
		case b.Host == "":
			same = same && b.Tool == shown.Tool && b.Account == shown.Account && slices.Equal(b.Recipients, shown.Recipients)
		case b.Class == proto.Write && b.Protocol != TCP:
			same = same && b.Method == shown.Method && b.Path == shown.Path && b.Implied == shown.Implied &&
				(b.Push == nil) == (shown.Push == nil) && (b.Push == nil || slices.Equal(b.Push.Refs, shown.Push.Refs)) &&
				(b.GraphQL == nil) == (shown.GraphQL == nil) && (b.GraphQL == nil || slices.Equal(b.GraphQL.Mutations, shown.GraphQL.Mutations))
			fallthrough
		default:
			same = same && b.Protocol == shown.Protocol && (b.Port == shown.Port || b.Protocol != TCP && webPort(b.Port) && webPort(shown.Port))
		}
		if !same {
			t.Fatalf("a grant for %+v covers %+v", shown, b)
		}
	}
	if covered < 1000 {
		t.Errorf("only %d actions were covered", covered)
	}
}
