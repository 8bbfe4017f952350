package audit

import (
	"cmp"
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/internal/store"
)

// ReadLater is for a log that has just been opened from a backup. It visits what
// the original in db has after the backup's head, and changes nothing there. If
// that is not all that came after, it still visits the rest, and then fails.
func (l *Log) ReadLater(ctx context.Context, db *store.DB, head []byte, visit func(Record)) error {
	last, signed := l.head.decode(head)
	if !signed {
		return errors.New("the end of the backup's log is not signed")
	}
	var lack error
	original, next := &Log{db: db}, last.seq+1
	err := original.walk(ctx, last.seq-1, func(stored row) error {
		if stored.seq == last.seq {
			if stored.link != last {
				lack = errors.New("it has gone on from an earlier backup")
			}
			return nil
		}
		if stored.seq != next {
			lack = errors.New("some of its later records have been removed")
		}
		next = stored.seq + 1
		if record, err := l.decode(stored); err == nil {
			visit(record)
		} else {
			lack = errors.New("some of its later records cannot be read")
		}
		return nil
	})
	return cmp.Or(err, lack)
}
