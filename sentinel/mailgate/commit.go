package mailgate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/gatehouse/gatehouse/proto"
)

// commitLimit is how long the servers may take over one change.
const commitLimit = 10 * time.Minute

// ErrUnknown says that the change may or may not have happened.
var ErrUnknown = errors.New("the connection broke before the server answered")

// Post sends an approved mail, or saves it as a draft. The note, if any, is for
// the agent. An error other than [ErrUnknown] means that nothing happened.
func (g *Gate) Post(ctx context.Context, mail proto.Mail) (note string, err error) {
	ctx, hangUp := context.WithTimeout(ctx, commitLimit)
	defer hangUp()
	if err := checkWire(mail); err != nil {
		return "", err
	}
	// The owner takes the sender for the account that sends.
	if !strings.EqualFold(mail.From, g.Account.User) {
		return "", errors.New("the sender is not this account")
	}
	if mail.Draft {
		return "", g.save(ctx, imap.MailboxAttrDrafts, mail.Message, imap.FlagDraft, imap.FlagSeen)
	}
	if err := g.submit(ctx, mail); err != nil {
		return "", err
	}
	if !g.Account.keepsSent() && g.save(ctx, imap.MailboxAttrSent, mail.Message, imap.FlagSeen) != nil {
		return "The mail was sent, but no copy could be put in the Sent folder. Do not send it again.", nil
	}
	return "", nil
}

// save adds a message to the folder that has a role, unless it is there already.
func (g *Gate) save(ctx context.Context, role imap.MailboxAttr, message []byte, flags ...imap.Flag) error {
	client, err := g.openClient(ctx)
	if err != nil {
		return err
	}
	folder, err := folderFor(client, role)
	if err != nil {
		return err
	}
	if header, _, _ := split(message); header.Has("Message-Id") && holds(client, folder, header.Get("Message-Id")) {
		return nil
	}
	command := client.Append(folder, int64(len(message)), &imap.AppendOptions{Flags: flags})
	_, _ = command.Write(message) // Wait reports any failure
	_ = command.Close()
	_, err = command.Wait()
	return fate(err)
}

func holds(client *imapclient.Client, folder, messageID string) bool {
	if _, err := client.Select(folder, &imap.SelectOptions{ReadOnly: true}).Wait(); err != nil {
		return false
	}
	found, err := client.UIDSearch(&imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: "Message-ID", Value: messageID}}}, nil).Wait()
	return err == nil && len(found.AllUIDs()) > 0
}

// folderFor goes by the server's word, then by the usual names, and else makes the folder.
func folderFor(client *imapclient.Client, role imap.MailboxAttr) (string, error) {
	folders, err := client.List("", "*", nil).Collect()
	if err != nil {
		return "", errors.New("the server does not list its folders")
	}
	if i := slices.IndexFunc(folders, func(f *imap.ListData) bool { return slices.Contains(f.Attrs, role) }); i >= 0 {
		return folders[i].Mailbox, nil
	}
	name := strings.TrimPrefix(string(role), `\`)
	for _, f := range folders {
		if slices.Contains([]string{name, name + " Items", name + " Messages"}, strings.TrimPrefix(f.Mailbox, "INBOX"+string(f.Delim))) {
			return f.Mailbox, nil
		}
	}
	_ = client.Create(name, nil).Wait() // another call may have made it; if none did, the next step fails
	return name, nil
}

// File moves or flags messages, as approved.
func (g *Gate) File(ctx context.Context, filing proto.Filing) error {
	ctx, hangUp := context.WithTimeout(ctx, commitLimit)
	defer hangUp()
	client, err := g.openClient(ctx)
	if err != nil {
		return err
	}
	if selected, err := client.Select(filing.Folder, nil).Wait(); err != nil || selected.UIDValidity != filing.Validity {
		return errors.New("the folder is gone, or the server has renumbered it")
	}
	var uids imap.UIDSet
	for _, uid := range filing.UIDs {
		uids.AddNum(imap.UID(uid))
	}
	if filing.MoveTo != "" {
		return move(client, uids, filing.MoveTo)
	}
	for name, set := range filing.Flags {
		change := imap.StoreFlags{Op: imap.StoreFlagsDel, Silent: true, Flags: []imap.Flag{flagNamed(name)}}
		if set {
			change.Op = imap.StoreFlagsAdd
		}
		if err := client.Store(uids, &change, nil).Close(); err != nil {
			return fate(err)
		}
	}
	return nil
}

// move does without the library's stand-in for MOVE, which deletes the
// originals before it has heard whether they were copied.
func move(client *imapclient.Client, uids imap.UIDSet, folder string) error {
	switch caps := client.Caps(); {
	case caps.Has(imap.CapMove):
		_, err := client.Move(uids, folder).Wait()
		return fate(err)
	case !caps.Has(imap.CapUIDPlus): // a plain EXPUNGE also takes whatever else is marked as deleted
		return errors.New("the server cannot move mail safely")
	}
	if _, err := client.Copy(uids, folder).Wait(); err != nil {
		return fate(err)
	}
	deleted := imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagDeleted}}
	if client.Store(uids, &deleted, nil).Close() != nil || client.UIDExpunge(uids).Close() != nil {
		return ErrUnknown // the copies are there
	}
	return nil
}

// flagNamed knows no \Deleted: nothing that an agent does destroys mail.
func flagNamed(name string) imap.Flag {
	return map[string]imap.Flag{"seen": imap.FlagSeen, "flagged": imap.FlagFlagged, "answered": imap.FlagAnswered}[name]
}

// DescribeFiling tells the owner what a filing does.
func DescribeFiling(account string, f proto.Filing) (summary string, details []proto.Detail, err error) {
	if len(f.UIDs) == 0 || len(f.UIDs) > maxFiled || slices.Contains(f.UIDs, 0) || (f.MoveTo == "") == (len(f.Flags) == 0) {
		return "", nil, fmt.Errorf("a filing either moves or flags 1 to %d messages", maxFiled)
	}
	var changes []string
	for name, set := range f.Flags {
		if flagNamed(name) == "" {
			return "", nil, errors.New("only seen, flagged and answered can be changed")
		}
		changes = append(changes, map[bool]string{false: "not "}[set]+name)
	}
	slices.Sort(changes)
	summary = fmt.Sprintf("Mark %d of the messages in %q of %s as %s", len(f.UIDs), f.Folder, account, strings.Join(changes, " and "))
	if f.MoveTo != "" {
		summary = fmt.Sprintf("Move %d of the messages in %q of %s to %q", len(f.UIDs), f.Folder, account, f.MoveTo)
	}
	return summary, []proto.Detail{{Label: "Account", Value: account}, {Label: "Message numbers", Value: fmt.Sprint(f.UIDs)}}, nil
}

const maxFiled = 200

// fate tells a server's no from its silence.
func fate(err error) error {
	if _, answered := errors.AsType[*imap.Error](err); err != nil && !answered {
		return ErrUnknown
	}
	return err
}

// openClient signs in for the gate's own commands, none of which fetches mail.
func (g *Gate) openClient(ctx context.Context) (*imapclient.Client, error) {
	c, err := g.openIMAP(ctx)
	if err != nil {
		return nil, err
	}
	return imapclient.New(signedIn{c.conn, io.MultiReader(strings.NewReader("* PREAUTH Signed in.\r\n"), c.in)}, nil), nil
}

// signedIn is a connection that greets the library as if it were new.
type signedIn struct {
	net.Conn
	in io.Reader
}

func (s signedIn) Read(p []byte) (int, error) { return s.in.Read(p) }
