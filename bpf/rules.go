package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/cilium/ebpf"
)

// MaxRules is how many rules one cell, or the shared set, may have. A cell
// that makes the broker add rules cannot take another's room.
const MaxRules = 8000

// ErrFull says that a change would pass [MaxRules], and was not made.
var ErrFull = errors.New("too many layer-4 rules")

// Rule says what becomes of TCP to some addresses. A rule for the exact port
// beats one for any port; then the longest prefix wins. With no rule, TCP is
// refused. An IPv4 rule covers the mapped form of its addresses too, and no
// shorter IPv6 prefix does.
type Rule struct {
	Prefix netip.Prefix
	// Port is 0 for any.
	Port uint16
	// Allow hands the connection to the broker. Otherwise connect fails with EPERM.
	Allow bool
}

// exactBits is the length of the fields that precede the prefix in a key.
const exactBits = 16 + 16 + 64

// ruleSet is one owner's part of the kernel's trie.
type ruleSet struct {
	table *ebpf.Map
	owner uint64

	mu      sync.Mutex
	entries map[egressRule]egressVerdict
	closed  bool
}

func (s *ruleSet) compile(rules []Rule) (map[egressRule]egressVerdict, error) {
	entries := make(map[egressRule]egressVerdict, len(rules))
	for _, rule := range rules {
		if !rule.Prefix.IsValid() {
			return nil, errors.New("a layer-4 rule has no valid prefix")
		}
		addr, bits := rule.Prefix.Masked().Addr(), rule.Prefix.Bits()
		bits += 128 - addr.BitLen()
		key := egressRule{Bits: uint32(exactBits + bits), Port: rule.Port, Owner: s.owner}
		if addr.Unmap().Is4() {
			key.Ip4 = 1
		}
		raw := addr.As16()
		for i := range key.Prefix.Word {
			key.Prefix.Word[i] = binary.NativeEndian.Uint32(raw[4*i:])
		}
		verdict := egressVerdict{Bits: uint8(bits)}
		// Of two rules for the same thing the refusal holds, whatever their order.
		if earlier, repeated := entries[key]; rule.Allow && (!repeated || earlier.Allow == 1) {
			verdict.Allow = 1
		}
		entries[key] = verdict
	}
	return entries, nil
}

func (s *ruleSet) add(rules []Rule) error     { return s.change(rules, false) }
func (s *ruleSet) replace(rules []Rule) error { return s.change(rules, true) }

// change tightens before it loosens, since the kernel sees each step.
func (s *ruleSet) change(rules []Rule, dropOthers bool) error {
	wanted, err := s.compile(rules)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed && len(wanted) > 0 {
		return errors.New("the cell is closed")
	}
	if size := s.sizeAfter(wanted, dropOthers); size > MaxRules {
		return fmt.Errorf("%w: %d, and the limit is %d", ErrFull, size, MaxRules)
	}
	if err := s.put(wanted, 0); err != nil {
		return err
	}
	if !dropOthers {
		return s.put(wanted, 1)
	}
	if err := errors.Join(s.drop(wanted, 1), s.put(wanted, 1)); err != nil {
		return err
	}
	return s.drop(wanted, 0)
}

func (s *ruleSet) sizeAfter(wanted map[egressRule]egressVerdict, dropOthers bool) int {
	if dropOthers {
		return len(wanted)
	}
	size := len(s.entries)
	for key := range wanted {
		if _, present := s.entries[key]; !present {
			size++
		}
	}
	return size
}

// put writes those wanted entries that have the given verdict.
func (s *ruleSet) put(wanted map[egressRule]egressVerdict, allow uint8) error {
	if s.entries == nil {
		s.entries = map[egressRule]egressVerdict{}
	}
	for key, verdict := range wanted {
		if verdict.Allow != allow {
			continue
		}
		if err := s.table.Put(&key, &verdict); err != nil {
			return fmt.Errorf("setting a layer-4 rule: %w", err)
		}
		s.entries[key] = verdict
	}
	return nil
}

// drop removes those unwanted entries that have the given verdict.
func (s *ruleSet) drop(wanted map[egressRule]egressVerdict, allow uint8) error {
	for key, verdict := range s.entries {
		if _, keep := wanted[key]; keep || verdict.Allow != allow {
			continue
		}
		if err := s.table.Delete(&key); err != nil {
			return fmt.Errorf("removing a layer-4 rule: %w", err)
		}
		delete(s.entries, key)
	}
	return nil
}

func (s *ruleSet) close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	return s.replace(nil)
}
