package egress

import (
	"context"

	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
)

// admit holds a connector's request to its tickets, before the verdict that
// every request meets. ended is closed when the request's call is over.
func (x *exchange) admit() (ended <-chan struct{}, ok bool) {
	worker := x.gate.cell.Worker
	if worker == nil {
		return nil, true
	}
	body, err := x.body.load(inspect.Limit)
	if err != nil || x.partial || x.body.size > inspect.Limit || inspect.WebSocket(x.header) {
		x.refuse("a connector may send only whole requests of at most 32 MiB, and no streams")
		return nil, false
	}
	if reason := x.request.Action.Forbidden; reason != "" {
		x.refuse(reason)
		return nil, false
	}
	passage, err := worker.Admit(&x.request.Action, x.query, body)
	if err != nil {
		x.refuse(err.Error())
		return nil, false
	}
	if passage.Header != nil {
		if !x.restore(passage.Header) {
			return nil, false
		}
		if err := passage.Recheck(x.request.Action); err != nil {
			x.refuse(err.Error())
			return nil, false
		}
	}
	passage.Cover(&x.request)
	return passage.Done, true
}

func cutWhen(ctx context.Context, ended <-chan struct{}, cut func()) {
	select {
	case <-ended:
		cut()
	case <-ctx.Done():
	}
}

// filters reports whether codes are removed from the response. Gatehouse's own
// connectors get it whole, since they write back what they have read.
func (x *exchange) filters() bool {
	if worker := x.gate.cell.Worker; worker != nil {
		return worker.Plugin && len(x.swaps.own) > 0
	}
	return x.swaps.private() != ""
}
