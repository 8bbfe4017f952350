package mail

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/emersion/go-imap/v2"

	"github.com/gatehouse/gatehouse/connectors"
)

const (
	defaultLimit = 20
	maxLimit     = 200
	// maxExamined is how many messages one call looks through.
	maxExamined = 2000
	// maxSearched is as much of each message as is looked through.
	maxSearched = 256 << 10
	batchSize   = 100
)

type searchArgs struct {
	accountArg
	Query  string `json:"query,omitempty" jsonschema:"words that must all occur; \"a phrase\", from:, to: and subject: narrow it; empty for the newest mail"`
	Limit  int    `json:"limit,omitempty" jsonschema:"how many to list: 20 unless given, at most 200"`
	Before string `json:"before,omitempty" jsonschema:"to go on with older mail: the value of next from the call before"`
}

type searchResult struct {
	Messages []heading `json:"messages"`
	// Next is set if there is older mail that this call did not look at.
	Next string `json:"next,omitempty"`
}

// search never gives the query to the server, which would match it against the
// unfiltered text. Even as a first sieve that would tell on a code, by how far
// a call gets or how long it takes.
func (w *worker) search(ctx context.Context, call *connectors.Call, args searchArgs) (result searchResult, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	before, err := args.validate(call)
	if err != nil {
		return result, err
	}
	box, err := w.openInbox(ctx, call, fmt.Sprintf("Search the mail of %s for %q", call.Settings.Account, args.Query))
	if err != nil {
		return result, err
	}
	if args.Before != "" && before.validity != box.validity {
		return result, connectors.Fail("The server has renumbered the inbox; search again without before.", nil)
	}
	uids, err := box.newestBefore(before.uid)
	if err != nil {
		return result, err
	}
	return w.sift(box, uids, parseQuery(args.Query), cmp.Or(args.Limit, defaultLimit))
}

func (args searchArgs) validate(call *connectors.Call) (before id, err error) {
	switch err := args.check(call); {
	case err != nil:
		return id{}, err
	case args.Limit < 0 || args.Limit > maxLimit:
		return id{}, connectors.Fail(fmt.Sprintf("The limit is out of range; give 1 to %d.", maxLimit), nil)
	case len(args.Query) > maxQuery:
		return id{}, connectors.Fail(fmt.Sprintf("The query is longer than %d bytes; give a few words.", maxQuery), nil)
	case args.Before == "":
		return id{uid: math.MaxUint32}, nil
	}
	return parseID(args.Before)
}

// newestBefore lists the messages older than the given one, newest first.
func (b *inbox) newestBefore(limit imap.UID) ([]imap.UID, error) {
	found, err := b.client.UIDSearch(&imap.SearchCriteria{NotFlag: []imap.Flag{imap.FlagDeleted}}, nil).Wait()
	if err != nil {
		return nil, serverFailed(err)
	}
	uids := slices.DeleteFunc(found.AllUIDs(), func(uid imap.UID) bool { return uid >= limit })
	slices.Sort(uids)
	slices.Reverse(uids)
	return uids, nil
}

func (w *worker) sift(box *inbox, uids []imap.UID, q query, limit int) (searchResult, error) {
	result := searchResult{Messages: []heading{}}
	size := batchSize
	if len(q) == 0 {
		size = limit
	}
	examined := 0
	for batch := range slices.Chunk(uids, size) {
		entries, err := w.cache.entries(box, batch)
		if err != nil {
			return result, err
		}
		for _, uid := range batch {
			if e := entries[uid]; e != nil && q.matches(e) {
				result.Messages = append(result.Messages, e.heading)
			}
			if examined++; examined < len(uids) && (len(result.Messages) == limit || examined == maxExamined) {
				result.Next = id{box.validity, uid}.String()
				return result, nil
			}
		}
	}
	return result, nil
}
