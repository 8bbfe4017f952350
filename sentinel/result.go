package sentinel

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/gatehouse/gatehouse/classifiers"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/audit"
)

// Finish ends a call, and turns the worker's outcome into the agent's reply.
// It is the only way back, so no worker can skip the filter or the mark.
func (c *Call) Finish(outcome proto.Outcome) proto.Reply {
	c.end()
	c.worker.mu.Lock()
	reached, refusal := c.reached, c.refusal
	c.worker.mu.Unlock()

	reply := proto.Reply{ID: c.id, Status: outcome.Status, Message: outcome.Message}
	switch outcome.Status {
	case proto.OK:
		if !reached.AtLeast(c.tool.Class) {
			return c.failed("The worker answered without Sentinel's leave to act, so its answer was dropped.")
		}
	case proto.Denied:
		if refusal != "" {
			reply.Message = refusal
		}
	case proto.Error, proto.Unknown:
	default:
		return c.failed("The worker's answer has no valid status.")
	}
	if reached.AtLeast(proto.Write) {
		c.noteOutcome(reply.Status, "")
	}
	if len(c.worker.liveCards()) > 0 {
		reply = c.failed("Nothing comes from the browser while a card is live, which is for a few minutes at most. Try again after that.")
		if reached == proto.Purchase {
			reply.Status = proto.Unknown
		}
		return reply
	}
	if err := c.deliver(&reply, outcome); err != nil {
		slog.Error("cannot deliver a result", "tool", c.tool.Name, "error", err)
		reply.Message, reply.Result = "The result was withheld, since it could not be filtered or recorded.", nil
		if !reached.AtLeast(proto.Write) {
			reply.Status = proto.Error
		}
	}
	return reply
}

// Lost ends a call whose worker went away before it answered.
func (c *Call) Lost() proto.Reply {
	c.end()
	c.worker.mu.Lock()
	reached := c.reached
	c.worker.mu.Unlock()
	if !reached.AtLeast(proto.Write) {
		return c.failed("The worker stopped before it answered, and nothing was changed. Try again.")
	}
	c.noteOutcome(proto.Unknown, "the worker stopped before it answered")
	return proto.Reply{Status: proto.Unknown, ID: c.id, Message: "The worker stopped after the action was allowed, so it may have happened. Do not repeat it; ask the owner to check."}
}

// deliver puts the filtered result in the reply, after marking the task.
func (c *Call) deliver(reply *proto.Reply, outcome proto.Outcome) error {
	message, _ := classifiers.RemoveCodes(classifiers.Message{Text: reply.Message})
	reply.Message = message.Text
	if len(outcome.Result) == 0 {
		return nil
	}
	result, removed, err := classifiers.RemoveCodesJSON(outcome.Result)
	if err != nil {
		return err
	}
	if removed > 0 {
		err := c.task.sentinel.log.Append(audit.Record{Event: audit.Filter, Task: c.task.ID, ID: c.id, Tool: c.tool.Name,
			Summary: fmt.Sprintf("removed %d codes or links from the result of %s", removed, c.tool.Name)}, store.Written)
		if err != nil {
			return err
		}
	}
	if c.tool.Class == proto.Read {
		if err := c.task.Taint(strings.TrimSuffix("called "+c.tool.Name+" on "+c.worker.Account, " on ")); err != nil {
			return err
		}
	}
	reply.Untrusted, reply.Result = true, result
	return nil
}

func (c *Call) failed(message string) proto.Reply {
	return proto.Reply{Status: proto.Error, ID: c.id, Message: message}
}

// noteOutcome records how an action with an effect ended. It has happened by
// now, so a failure to write changes nothing.
func (c *Call) noteOutcome(status proto.Status, reason string) {
	err := c.task.sentinel.log.Append(audit.Record{Event: audit.Outcome, Task: c.task.ID, ID: c.id, Tool: c.tool.Name,
		Summary: c.tool.Name + " ended: " + string(status), Reason: clip(reason)}, store.Synced)
	if err != nil {
		slog.Error("cannot write the audit log", "error", err)
	}
}
