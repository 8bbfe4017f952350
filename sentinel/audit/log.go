package audit

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/internal/store"
)

// anchorDelay is how long a record may be missing from the signed head.
const anchorDelay = time.Second

// link is a place in the chain.
type link struct {
	seq  int64
	hash [sha256.Size]byte
}

func (l link) next(key, record []byte) link {
	mac := hmac.New(sha256.New, key)
	mac.Write(l.hash[:])
	mac.Write(record)
	return link{l.seq + 1, [sha256.Size]byte(mac.Sum(nil))}
}

// Log appends records. Those that arrive together share one commit.
type Log struct {
	db   *store.DB
	head *headFile

	queueMu sync.Mutex
	queue   *batch

	writeMu sync.Mutex
	last    link
	anchor  *time.Timer // runs while last is ahead of the head file
}

type batch struct {
	records    []Record
	durability store.Durability
	written    bool
	err        error
}

// Open continues the log in db. headPath is the file for its signed head.
func Open(ctx context.Context, db *store.DB, headPath string, key []byte) (*Log, error) {
	l := &Log{db: db, queue: new(batch)}
	var err error
	if l.head, err = openHead(headPath, key); err != nil {
		return nil, err
	}
	head, signed := l.head.read()
	l.last = head
	// Records after the head are those of a crash's last second. Whatever else
	// is amiss is not mended: the chain goes on from the head, so that the break
	// stays there for Verify to find.
	err = l.walk(ctx, head.seq, func(stored link, record []byte) error {
		if l.last = l.last.next(key, record); !signed || l.last != stored {
			l.last = link{seq: stored.seq}
		}
		return nil
	})
	if err == nil {
		err = l.head.write(l.last)
	}
	if err != nil {
		return nil, errors.Join(err, l.head.Close())
	}
	return l, nil
}

// Append returns once the record is stored. If it fails, whatever the record
// was for must not happen.
func (l *Log) Append(record Record, durability store.Durability) error {
	record.Verdict = cmp.Or(record.Verdict, Note)
	l.queueMu.Lock()
	mine := l.queue
	record.Time = time.Now().UTC()
	mine.records = append(mine.records, record)
	mine.durability = mine.durability || durability
	l.queueMu.Unlock()

	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if !mine.written {
		l.queueMu.Lock()
		l.queue = new(batch)
		l.queueMu.Unlock()
		mine.written, mine.err = true, l.write(mine)
	}
	return mine.err
}

func (l *Log) write(b *batch) error {
	last := l.last
	err := l.db.Write(b.durability, func(tx *sql.Tx) error {
		for _, record := range b.records {
			record.Seq = last.seq + 1
			data, err := json.Marshal(record)
			if err != nil {
				return err
			}
			last = last.next(l.head.key, data)
			if _, err := tx.Exec("INSERT INTO audit (seq, record, hash) VALUES (?, ?, ?)", last.seq, string(data), last.hash[:]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	l.last = last
	if b.durability == store.Synced {
		return l.head.write(last)
	}
	if l.anchor == nil {
		l.anchor = time.AfterFunc(anchorDelay, func() { _ = l.sync() }) // the next record tries again
	}
	return nil
}

// sync moves the head up to the last record. The database is synced first, or
// a loss of power could leave a head that points past its end.
func (l *Log) sync() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.anchor == nil {
		return nil
	}
	l.anchor.Stop()
	l.anchor = nil
	if err := l.db.Sync(); err != nil {
		return err
	}
	return l.head.write(l.last)
}

// Close signs the end of the log.
func (l *Log) Close() error { return errors.Join(l.sync(), l.head.Close()) }
