package mail

import (
	"context"
	"fmt"

	"github.com/emersion/go-imap/v2"

	"github.com/gatehouse/gatehouse/connectors"
)

// maxRead is as much of a message as is read: 25 MB of attachments, encoded, fit.
const maxRead = 40 << 20

type readArgs struct {
	accountArg
	ID string `json:"id" jsonschema:"an id from mail.search"`
}

func (w *worker) read(ctx context.Context, call *connectors.Call, args readArgs) (*letter, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if err := args.check(call); err != nil {
		return nil, err
	}
	wanted, err := parseID(args.ID)
	if err != nil {
		return nil, err
	}
	box, err := w.openInbox(ctx, call, fmt.Sprintf("Read mail %s of %s", wanted, call.Settings.Account))
	if err != nil {
		return nil, err
	}
	var letters map[imap.UID]*letter
	if box.validity == wanted.validity {
		if letters, err = box.fetch([]imap.UID{wanted.uid}, maxRead); err != nil {
			return nil, err
		}
	}
	if letters[wanted.uid] == nil {
		return nil, connectors.Fail("The inbox has no mail with that id; mail.search gives the current ones.", nil)
	}
	return letters[wanted.uid], nil
}
