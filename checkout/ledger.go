package checkout

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
)

var (
	// ErrRepeated says that an id has had its one try at a card.
	ErrRepeated = errors.New("this purchase has already had its card; propose a new one")
	// ErrUnknown says that no card was asked for under an id.
	ErrUnknown = errors.New("no card was issued for this purchase")
)

// ledger is the purchases table. Every write is synced.
type ledger struct{ db *store.DB }

func (l ledger) begin(p Purchase) error {
	items, err := json.Marshal(append([]string{}, p.Order.Items...))
	if err != nil {
		return err
	}
	return l.db.Write(store.Synced, func(tx *sql.Tx) error {
		result, err := tx.Exec(`INSERT INTO purchases (id, merchant, items, total, currency, started)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING`,
			p.ID, p.Order.Merchant, string(items), p.Order.Total.Minor, p.Order.Total.Currency, p.Started.UnixNano())
		if err != nil {
			return fmt.Errorf("writing the ledger: %w", err)
		}
		added, err := result.RowsAffected()
		if err == nil && added == 0 {
			return ErrRepeated
		}
		return err
	})
}

func (l ledger) setCard(p Purchase) error {
	return l.db.Exec(`UPDATE purchases SET card = $1 WHERE id = $2`, p.Card, p.ID)
}

func (l ledger) end(id string, s proto.Settlement) error {
	return l.db.Exec(`UPDATE purchases SET ended = $1, charged = $2, declined = $3 WHERE id = $4`,
		time.Now().UnixNano(), s.Amount.Minor, s.Declined, id)
}

// unended returns the purchases whose cards may be live, without their items.
func (l ledger) unended(ctx context.Context) ([]Purchase, error) {
	return query(ctx, l.db, func(rows *sql.Rows) (p Purchase, err error) {
		var started int64
		err = rows.Scan(&p.ID, &p.Order.Merchant, &p.Order.Total.Minor, &p.Order.Total.Currency, &started, &p.Card)
		p.Started = time.Unix(0, started)
		return p, err
	}, `SELECT id, merchant, total, currency, started, card FROM purchases WHERE ended IS NULL`)
}

func (l ledger) settlement(ctx context.Context, id string) (proto.Settlement, error) {
	found, err := query(ctx, l.db, func(rows *sql.Rows) (proto.Settlement, error) {
		var charged proto.Money
		var declined string
		err := rows.Scan(&charged.Minor, &charged.Currency, &declined)
		return settled(charged, declined), err
	}, `SELECT charged, currency, declined FROM purchases WHERE id = $1 AND ended IS NOT NULL`, id)
	if err != nil {
		return proto.Settlement{}, fmt.Errorf("reading the ledger: %w", err)
	}
	if len(found) == 0 {
		return proto.Settlement{}, ErrUnknown
	}
	return found[0], nil
}

// holder returns the id of the purchase that a card was made for, if it can be found.
func (l ledger) holder(ctx context.Context, card string) string {
	found, _ := query(ctx, l.db, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id)
		return id, err
	}, `SELECT id FROM purchases WHERE card = $1 AND card <> ''`, card)
	if len(found) == 0 {
		return ""
	}
	return found[0]
}

func query[T any](ctx context.Context, db *store.DB, scan func(*sql.Rows) (T, error), statement string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}
