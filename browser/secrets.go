package browser

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/proto"
)

const masked = "(masked)"

// secrets takes what the worker has filled in out of whatever a page says later.
//
// Text that the agent typed is never among them: the agent knows it already,
// and could otherwise strike words from what the owner is shown.
type secrets struct {
	mu       sync.Mutex
	patterns []*regexp.Regexp // the first group of each is kept
}

// remember makes patterns for a card. Its number is matched with anything but
// other digits in between. Its security code is too short for that, and is
// matched only after a label or as a whole value in an address.
func (s *secrets) remember(card proto.Card) {
	const between = `(?:%[[:xdigit:]]{2}|\[e\d+\]|\D)*?`
	var digits []string
	for _, digit := range card.Number {
		digits = append(digits, fmt.Sprintf(`(?:\x{%x}|%%%x|\x{%x})`, digit, digit, digit-'0'+'０'))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(digits) > 0 {
		s.patterns = append(s.patterns, regexp.MustCompile(`()`+strings.Join(digits, between)))
	}
	if card.CVC != "" {
		s.patterns = append(s.patterns, regexp.MustCompile(
			`(?i)((?:cv[cv]2?|csc|security code)[\s:=|"]*|[?&#][^\s=&]+=)`+regexp.QuoteMeta(card.CVC)+`\b`))
	}
}

func (s *secrets) scrub(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pattern := range s.patterns {
		text = pattern.ReplaceAllString(text, "${1}"+masked)
	}
	return text
}
