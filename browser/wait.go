package browser

import (
	"cmp"
	"context"
	"time"

	"github.com/gatehouse/gatehouse/connectors"
)

const (
	usualWait, longestWait = 10, 60 // seconds
	// glance is the least time between two readings. No one event tells of a
	// change in any frame, shadow root, style or value.
	glance = 50 * time.Millisecond
)

type waitArgs struct {
	Text    string  `json:"text" jsonschema:"words to wait for, as in browser.find"`
	Gone    bool    `json:"gone,omitempty" jsonschema:"wait until they are gone instead"`
	Seconds float64 `json:"seconds,omitempty" jsonschema:"how long to wait at most: 10 by default, and up to 60"`
}

// wait searches as find does, so it too is no way to guess a secret.
func (s *session) wait(ctx context.Context, args waitArgs) (report, error) {
	wanted, err := searchText(args.Text)
	if err != nil {
		return report{}, err
	}
	if args.Seconds < 0 || args.Seconds > longestWait {
		return report{}, connectors.Fail("A wait takes up to 60 seconds; give a number in that range.", nil)
	}
	end := time.Now().Add(time.Duration(cmp.Or(args.Seconds, usualWait) * float64(time.Second)))
	for recorded := ""; ; {
		start := time.Now()
		v, err := s.look(ctx)
		if err != nil || v.site != recorded {
			if err := cmp.Or(s.recordReading(ctx, "Wait for text on the page"), err); err != nil {
				return s.reportDialog(err)
			}
			recorded = v.site
		}
		if refusal := s.gate.refused(); refusal != nil {
			return report{}, refusal
		}
		if present := len(v.search(wanted)) > 0; present != args.Gone {
			return s.changes(v), nil
		}
		if start.After(end) {
			return report{}, connectors.Fail("The time ran out before that happened; call browser.snapshot to see the page, or wait again.", nil)
		}
		select {
		case <-ctx.Done():
			return report{}, ctx.Err()
		case <-time.After(min(max(glance, time.Since(start)), time.Until(end))):
		}
	}
}
