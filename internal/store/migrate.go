package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
)

// Migrations run in the order of their names. One that has been released is
// never edited; the format's version is the number that have run.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (db *DB) migrate(ctx context.Context) error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	return db.Write(Synced, func(tx *sql.Tx) error {
		var version int
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		if version > len(steps) {
			return fmt.Errorf("it has format %d and this Gatehouse reads up to %d; install a newer Gatehouse", version, len(steps))
		}
		for i := version; i < len(steps); i++ {
			script, err := migrations.ReadFile("migrations/" + steps[i].Name())
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s\nPRAGMA user_version = %d", script, i+1)); err != nil {
				return fmt.Errorf("%s: %w", steps[i].Name(), err)
			}
		}
		return nil
	})
}
