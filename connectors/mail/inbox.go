package mail

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

// id names a message for as long as the server keeps its numbering.
type id struct {
	validity uint32
	uid      imap.UID
}

// String is one long word, which the filter for codes has no reason to touch.
func (i id) String() string { return fmt.Sprintf("m%08x%08x", i.validity, uint32(i.uid)) }

func parseID(text string) (id, error) {
	digits, prefixed := strings.CutPrefix(text, "m")
	raw, err := hex.DecodeString(digits)
	if err != nil || !prefixed || len(raw) != 8 || binary.BigEndian.Uint32(raw[4:]) == 0 {
		return id{}, connectors.Fail("That is not the id of a mail; mail.search gives ids.", nil)
	}
	return id{binary.BigEndian.Uint32(raw), imap.UID(binary.BigEndian.Uint32(raw[4:]))}, nil
}

// inbox is the owner's inbox, opened read-only.
type inbox struct {
	client   *imapclient.Client
	validity uint32
}

// openInbox proposes a read and opens the inbox, until ctx ends.
func (w *worker) openInbox(ctx context.Context, call *connectors.Call, summary string) (*inbox, error) {
	verdict, err := call.Propose(ctx, proto.Proposal{Summary: summary})
	if err != nil {
		return nil, err
	}
	conn, err := w.connect(ctx, proto.IMAPGate)
	if err != nil {
		return nil, err
	}
	client := imapclient.New(conn, nil)
	if err := client.Login("worker", verdict.Ticket).Wait(); err != nil {
		return nil, connectors.Fail("Gatehouse could not sign in to the mailbox; tell the owner what result.error says.", err)
	}
	selected, err := client.Select("INBOX", &imap.SelectOptions{ReadOnly: true}).Wait()
	if err != nil {
		return nil, serverFailed(err)
	}
	return &inbox{client, selected.UIDValidity}, nil
}

func serverFailed(err error) error {
	return connectors.Fail("The mail server did not answer as it should; try again.", err)
}

// fetch parses and filters the first size bytes of each message. The text as
// it was written goes no further than this.
func (b *inbox) fetch(uids []imap.UID, size int64) (map[imap.UID]*letter, error) {
	letters := map[imap.UID]*letter{}
	if len(uids) == 0 {
		return letters, nil
	}
	fetch := b.client.Fetch(imap.UIDSetNum(uids...), &imap.FetchOptions{UID: true, InternalDate: true,
		BodySection: []*imap.FetchItemBodySection{{Peek: true, Partial: &imap.SectionPartial{Size: size}}}})
	for next := fetch.Next(); next != nil; next = fetch.Next() {
		message, err := next.Collect()
		if err != nil {
			return nil, serverFailed(err)
		}
		if len(message.BodySection) == 0 {
			continue // news of a flag that another program changed
		}
		raw := message.BodySection[0].Bytes
		l := parse(raw, int64(len(raw)) == size)
		l.ID = id{b.validity, message.UID}.String()
		if l.Date.IsZero() {
			l.Date = message.InternalDate
		}
		letters[message.UID] = l
	}
	if err := fetch.Close(); err != nil {
		return nil, serverFailed(err)
	}
	return letters, nil
}
