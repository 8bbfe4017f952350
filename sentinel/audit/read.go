package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// page is how many rows are read at a time. No query stays open while a slow
// reader is served, since that would keep SQLite's journal growing.
const page = 500

type row struct {
	link
	record []byte
}

// walk visits the rows after seq, in order.
func (l *Log) walk(ctx context.Context, seq int64, visit func(stored link, record []byte) error) error {
	for {
		rows, err := l.rowsAfter(ctx, seq)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, r := range rows {
			if err := visit(r.link, r.record); err != nil {
				return err
			}
			seq = r.seq
		}
	}
}

func (l *Log) rowsAfter(ctx context.Context, seq int64) (found []row, err error) {
	rows, err := l.db.Query(ctx, "SELECT seq, record, hash FROM audit WHERE seq > ? ORDER BY seq LIMIT ?", seq, page)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		var hash []byte
		if err := rows.Scan(&r.seq, &r.record, &hash); err != nil {
			return nil, err
		}
		if len(hash) == len(r.hash) {
			copy(r.hash[:], hash)
		}
		found = append(found, r)
	}
	return found, rows.Err()
}

// beforeAll is below the number of any row, a forged one included.
const beforeAll = -1 << 63

// Read visits every record, oldest first.
func (l *Log) Read(ctx context.Context, visit func(Record) error) error {
	return l.walk(ctx, beforeAll, func(stored link, data []byte) error {
		var record Record
		if err := json.Unmarshal(data, &record); err != nil {
			return fmt.Errorf("record %d cannot be read; run `gatehouse log verify`", stored.seq)
		}
		return visit(record)
	})
}

// Verify checks the whole chain, and returns the number of records in it.
func (l *Log) Verify(ctx context.Context) (int64, error) {
	// With appends held back, any row past the last one is not ours.
	l.writeMu.Lock()
	end := l.last
	extra, err := l.rowsAfter(ctx, end.seq)
	l.writeMu.Unlock()
	if err != nil {
		return 0, err
	}
	if len(extra) > 0 {
		return 0, fmt.Errorf("the log has been changed: records were added after number %d", end.seq)
	}

	var at link
	reachedEnd := errors.New("the end")
	err = l.walk(ctx, beforeAll, func(stored link, record []byte) error {
		if stored.seq > end.seq {
			return reachedEnd
		}
		if at = at.next(l.head.key, record); at != stored {
			return fmt.Errorf("the log has been changed: its chain breaks at record %d", at.seq)
		}
		return nil
	})
	if err != nil && !errors.Is(err, reachedEnd) {
		return 0, err
	}
	if at != end {
		return 0, fmt.Errorf("the log has been changed: it does not end as it was signed, at record %d", end.seq)
	}
	return at.seq, nil
}
