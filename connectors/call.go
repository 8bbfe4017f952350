package connectors

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/gatehouse/gatehouse/proto"
)

// Call is one use of a tool, and the worker's line to Sentinel during it.
type Call struct {
	ID       string
	Settings proto.Settings
	conn     *nats.Conn
}

// Propose asks Sentinel for leave to act, and waits for as long as the owner
// takes. If the answer is no, it returns an error that the tool should pass on.
//
// Every call has to propose at least once. What happens between calls, such as
// a page that moves on by itself, is proposed through the latest call.
func (c *Call) Propose(ctx context.Context, proposal proto.Proposal) (proto.Verdict, error) {
	proposal.Call = c.ID
	verdict, err := request[proto.Verdict](ctx, c.conn, proto.ProposeSubject, proposal)
	if err == nil && !verdict.Allowed {
		err = &Failure{Status: proto.Denied, Message: verdict.Message}
	}
	return verdict, err
}

// Settle waits until the card of a purchase is used, runs out or is abandoned.
// While a card is live, Sentinel passes none of this worker's results on.
func (c *Call) Settle(ctx context.Context, settle proto.Settle) (proto.Settlement, error) {
	return request[proto.Settlement](ctx, c.conn, proto.SettleSubject, settle)
}

func request[Answer, Question any](ctx context.Context, conn *nats.Conn, subject string, question Question) (answer Answer, err error) {
	data, err := proto.Marshal(question)
	if err != nil {
		return answer, err
	}
	msg, err := conn.RequestWithContext(ctx, subject, data)
	if err != nil {
		return answer, fmt.Errorf("%s: %w", subject, err)
	}
	err = json.Unmarshal(msg.Data, &answer)
	return answer, err
}
