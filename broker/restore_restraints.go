package broker

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gatehouse/gatehouse/internal/home"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/sentinel/audit"
)

// catchUp takes from the state that is being replaced what came after the backup,
// and names the vault's entries that have changed since. It fails unless that
// state is the backup's own, and whole.
func (r Restoration) catchUp(ctx context.Context, built string, db *store.DB, log *audit.Log, head []byte) (stale map[string]bool, err error) {
	old := filepath.Join(r.Dirs.State, "state.db")
	if _, err := os.Stat(old); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is none")
	}
	former, err := store.Open(ctx, old)
	if err != nil {
		return nil, err
	}
	defer former.Close()
	stale = map[string]bool{}
	if err = continues(ctx, former, db); err == nil {
		err = errors.Join(log.ReadLater(ctx, former, head, func(record audit.Record) { stale[record.Entry] = true }), keepConnectors(r.Dirs, built))
	}
	return stale, errors.Join(err, keepRestraints(ctx, former, db))
}

// keepRestraints adds the former marks, pauses and spending.
func keepRestraints(ctx context.Context, former, db *store.DB) (err error) {
	// Each has its own transaction, so that damage to one table loses no other.
	for _, table := range []string{"marks", "paused"} {
		err = errors.Join(err, db.Write(store.Synced, func(tx *sql.Tx) error { return former.CopyTo(ctx, tx, table) }))
	}
	return errors.Join(err, db.Write(store.Synced, func(tx *sql.Tx) error { return keepPurchases(ctx, former, tx) }))
}

// keepConnectors prefers the former record of each connector, which may have
// been removed, replaced or classed more strictly since the backup.
func keepConnectors(dirs home.Dirs, built string) error {
	former, err := openShelf(dirs)
	if err != nil {
		return err
	}
	for _, plugin := range *former.tools.plugins.Load() {
		for _, path := range []string{former.archiveOf(plugin), former.pluginFile(plugin.Name, ".json")} {
			file, err := os.Open(path)
			if errors.Is(err, fs.ErrNotExist) { // one that was removed has no archive
				continue
			} else if err != nil {
				return err
			}
			if err := errors.Join(replaceFile(filepath.Join(built, filepath.Base(former.pluginDir), filepath.Base(path)), file), file.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// continues fails unless the former state is the one that was backed up, as it went on.
func continues(ctx context.Context, former, restored *store.DB) error {
	const query = "SELECT id, (SELECT coalesce(max(seq), 0) FROM audit) FROM home"
	var was, is struct {
		home string
		end  int64
	}
	err := errors.Join(former.QueryRow(ctx, query).Scan(&was.home, &was.end), restored.QueryRow(ctx, query).Scan(&is.home, &is.end))
	if err == nil && (was.home != is.home || was.end < is.end) {
		return errors.New("it is older, or another home's")
	}
	return err
}

// keepPurchases prefers the former row of a card that the backup has as live,
// since it may have been used or cancelled since.
func keepPurchases(ctx context.Context, former *store.DB, tx *sql.Tx) error {
	rows, err := former.Query(ctx, "SELECT id FROM purchases")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return err
		}
		if _, err := tx.Exec("DELETE FROM purchases WHERE id = ? AND ended IS NULL", id); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), former.CopyTo(ctx, tx, "purchases"))
}
