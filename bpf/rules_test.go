package bpf

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
)

func TestRanking(t *testing.T) {
	egress, parent := attach(t)
	must(t, egress.SetShared(allow("0.0.0.0/0", 0), deny("203.0.113.0/24", 0), allow("0.0.0.0/0", 443), deny("192.0.2.1/32", 0)))
	g := addCell(t, egress, parent, deny("198.18.0.7/32", 0), allow("203.0.113.5/32", 5432), allow("192.0.2.1/32", 0),
		allow("203.0.0.0/8", 0), allow("198.18.0.8/32", 0), deny("198.18.0.8/32", 0), allow("198.18.0.8/32", 0))
	want := func(cases map[string]bool) {
		t.Helper()
		for dest, want := range cases {
			if got := g.reaches(dest); got != want {
				t.Errorf("%s: reached %t, want %t", dest, got, want)
			}
		}
	}
	want(map[string]bool{
		"198.18.0.1:22":           true,
		"198.18.0.7:22":           false,
		"[::ffff:198.18.0.7]:22":  false,
		"198.18.0.7:443":          true,  // the exact port beats the longer prefix
		"203.0.113.5:22":          false, // a longer shared prefix beats the cell's
		"203.0.113.5:5432":        true,
		"192.0.2.1:22":            true,  // the cell wins a tie
		"198.18.0.8:22":           false, // of contradicting rules, the refusal
		"[2001:db8::1]:443":       false, // IPv4 rules say nothing of IPv6
		"[::198.18.0.1]:443":      false,
		"[64:ff9b::c612:1]:65535": false,
	})
	must(t, g.Reset())
	want(map[string]bool{"198.18.0.7:22": true, "203.0.113.5:5432": false})
	must(t, egress.SetShared(allow("::/0", 0)))
	want(map[string]bool{"[2001:db8::1]:443": true, "198.18.0.1:443": false, "[::ffff:198.18.0.1]:443": false})
}

// expected is the ranking, written the slow way. Earlier rules win ties.
func expected(rules []Rule, dest netip.AddrPort) bool {
	best, allowed := -1, false
	for _, rule := range rules {
		rank := rule.Prefix.Bits()
		if rule.Port != 0 {
			rank += 1000
		}
		if rule.Prefix.Contains(dest.Addr()) && (rule.Port == 0 || rule.Port == dest.Port()) && rank > best {
			best, allowed = rank, rule.Allow
		}
	}
	return allowed
}

func TestRandomRules(t *testing.T) {
	egress, parent := attach(t)
	g := addCell(t, egress, parent)
	random := rand.New(rand.NewPCG(3, 4))
	address := func() netip.Addr {
		raw := netip.MustParseAddr([]string{"198.18.0.0", "2001:db8::"}[random.IntN(2)]).AsSlice()
		raw[len(raw)-1] = byte(random.IntN(32))
		addr, _ := netip.AddrFromSlice(raw)
		return addr
	}
	someRules := func() (rules []Rule) {
		for range random.IntN(12) {
			addr := address()
			rule := Rule{netip.PrefixFrom(addr, addr.BitLen()-random.IntN(7)), uint16(random.IntN(3)), random.IntN(2) == 0}
			if !slices.ContainsFunc(rules, func(r Rule) bool { return r.Prefix.Masked() == rule.Prefix.Masked() && r.Port == rule.Port }) {
				rules = append(rules, rule)
			}
		}
		return rules
	}
	for range 50 {
		own, shared := someRules(), someRules()
		must(t, errors.Join(g.Reset(), g.Set(own...), egress.SetShared(shared...)))
		for range 20 {
			dest := netip.AddrPortFrom(address(), uint16(1+random.IntN(3)))
			if got, want := g.reaches(dest.String()), expected(slices.Concat(own, shared), dest); got != want {
				t.Fatalf("%s: reached %t under %v and shared %v", dest, got, own, shared)
			}
		}
	}
}

func TestLimitsAndCleaningUp(t *testing.T) {
	egress, _ := attach(t)
	cell, err := egress.Add(1, nil)
	must(t, err)
	if _, err := egress.Add(1, nil); err == nil {
		t.Error("a cgroup was added twice")
	}
	if cell.Set(Rule{Allow: true}) == nil {
		t.Error("a rule with no prefix was taken")
	}
	for port := range uint16(MaxRules) {
		must(t, cell.Set(allow("198.18.0.0/15", port)))
	}
	must(t, cell.Set(deny("198.18.0.0/15", 1)))
	if err := cell.Set(allow("198.18.0.0/16", 1)); !errors.Is(err, ErrFull) {
		t.Errorf("one rule too many gave %v", err)
	}
	must(t, cell.Close())
	var key egressRule
	if egress.objects.Rules.NextKey(nil, &key) == nil {
		t.Errorf("%+v outlived its cell", key)
	}
}
