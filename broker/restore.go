package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"filippo.io/age"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/internal/backup"
	"github.com/gatehouse/gatehouse/internal/home"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/audit"
	"github.com/gatehouse/gatehouse/sentinel/config"
)

// Restoration says what to restore, and where.
type Restoration struct {
	Dirs home.Dirs
	From string
	Key  age.Identity
	// Passphrase is asked for a new one if the vault had one.
	Passphrase func() (string, error)
	// A backup cannot know what was revoked after it, so these are dropped unless wanted.
	KeepGrants, KeepDevices, KeepLogins bool
	// KeepSecrets brings back even those that are known to have been removed or replaced.
	KeepSecrets bool
}

// Restored is what the owner has to know afterwards.
type Restored struct {
	Time    time.Time
	Records int64
	Dropped []sentinel.Grant
	// Replaced is the folder that has what the home held before, or "".
	Replaced string
	Notices  []string
}

// Restore builds the home beside the old one, checks it, and only then puts it in its place.
func Restore(ctx context.Context, r Restoration) (done Restored, err error) {
	source, err := backup.Open(r.From, r.Key)
	if err != nil {
		return done, err
	}
	b := &broker{dirs: r.Dirs}
	defer func() {
		for _, closer := range b.closers {
			err = errors.Join(err, closer())
		}
	}()
	if err := r.Dirs.Create(); err != nil {
		return done, err
	}
	if err := b.lock(); err != nil {
		return done, err
	}
	stage := filepath.Join(r.Dirs.State, "restoring")
	b.onClose(func() error { return os.RemoveAll(stage) })
	if err := errors.Join(os.RemoveAll(stage), os.MkdirAll(filepath.Join(stage, statePart), 0o700)); err != nil {
		return done, err
	}
	if err := source.Unpack(stage); err != nil {
		return done, err
	}
	done.Time = source.Time
	if err := r.dropLogins(filepath.Join(stage, statePart), &done); err != nil {
		return done, err
	}
	if err := r.build(ctx, source, filepath.Join(stage, statePart), &done); err != nil {
		return done, err
	}
	if err := r.addSettings(source, stage); err != nil {
		return done, err
	}
	syscall.Sync()
	done.Replaced, err = replaceState(r.Dirs.State, filepath.Join(stage, statePart))
	return done, err
}

func (r Restoration) build(ctx context.Context, source *backup.Backup, dir string, done *Restored) error {
	vault, err := r.buildVault(source, filepath.Join(dir, "vault"))
	if err != nil {
		return err
	}
	defer vault.Close()
	key, err := vault.Derive("audit")
	if err != nil {
		return err
	}
	db, err := source.OpenDatabase(ctx, filepath.Join(dir, "state.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	if err := os.WriteFile(filepath.Join(dir, "audit.head"), source.Head, 0o600); err != nil {
		return err
	}
	log, err := audit.Open(ctx, db, filepath.Join(dir, "audit"), key)
	if err != nil {
		return err
	}
	defer log.Close()
	if done.Records, err = log.Verify(ctx); err != nil {
		done.Notices = append(done.Notices, "it is restored as it was backed up, but "+err.Error())
	}
	stale, err := r.catchUp(ctx, dir, db, log, source.Head)
	if err != nil {
		done.Notices = append(done.Notices, fmt.Sprintf("the former state does not say what came after the backup (%v)", err))
		if err := sentinel.NoteGap(db, source.Time); err != nil {
			return err
		}
	}
	if err := log.Append(audit.Record{Event: audit.Owner, Summary: "restored the backup of " + source.Time.UTC().Format(time.RFC3339)}, store.Synced); err != nil {
		return err
	}
	if err := r.dropSecrets(source, vault, log, stale, done); err != nil {
		return err
	}
	s, err := sentinel.Open(ctx, db, log)
	if err != nil {
		return err
	}
	if gap := s.Gap(); gap != "" {
		done.Notices = append(done.Notices, "marks, purchases and changes to secrets and connectors after "+gap+" are lost, so every task starts tainted and nothing is bought; "+
			"list under files.private what tainted tasks have written since, look for later cards at your issuer, "+
			"remove again what `gatehouse secret list` and `gatehouse connector list` should not show, and then run `gatehouse backup accept`")
	}
	done.Dropped, err = r.dropAllowances(db, s)
	return err
}

func (r Restoration) buildVault(source *backup.Backup, dir string) (*authd.Client, error) {
	export, err := authd.ReadExport(bytes.NewReader(source.Vault), r.Key)
	if err != nil {
		return nil, err
	}
	options := authd.Options{Dir: dir, CredentialsDir: os.Getenv("CREDENTIALS_DIRECTORY"), PreferKeyring: !r.Dirs.Own}
	if export.Source == authd.KeyPassphrase {
		passphrase, err := r.Passphrase()
		if err != nil {
			return nil, err
		}
		options.Passphrase = secret.New(passphrase)
	}
	if err := export.Save(options); err != nil {
		return nil, err
	}
	return authd.Start(options)
}

// dropSecrets leaves a record of each, so that a second restore drops it too.
func (r Restoration) dropSecrets(source *backup.Backup, vault *authd.Client, log *audit.Log, stale map[string]bool, done *Restored) error {
	for _, entry := range vault.Select(func(c *authd.Credential) bool { return stale[c.Name] && !r.KeepSecrets }) {
		summary := "left out " + entry.Name + ", which was removed or replaced after the backup"
		if err := errors.Join(vault.Remove(entry.Name), log.Append(entryRecord(entry.Name, summary), store.Synced)); err != nil {
			return err
		}
		delete(source.Files, config.ConnectedFile(configPart, entry.Name))
		done.Notices = append(done.Notices, summary)
	}
	return nil
}

func (r Restoration) dropAllowances(db *store.DB, s *sentinel.Sentinel) (dropped []sentinel.Grant, err error) {
	if !r.KeepDevices {
		if err := db.Exec("DELETE FROM console_devices"); err != nil {
			return nil, err
		}
	}
	if r.KeepGrants {
		return nil, nil
	}
	dropped = s.Grants()
	for _, grant := range dropped {
		err = errors.Join(err, s.Revoke(grant.ID))
	}
	return dropped, errors.Join(err, db.Exec("DELETE FROM remembered"))
}

func (r Restoration) dropLogins(dir string, done *Restored) (err error) {
	if r.KeepLogins {
		return nil
	}
	files, _ := os.ReadDir(filepath.Join(dir, "browser")) // there need be none
	for _, file := range files {
		if name, isJar := strings.CutSuffix(file.Name(), jarSuffix); isJar {
			done.Notices = append(done.Notices, "left out the browser profile "+name)
			err = errors.Join(err, os.Remove(filepath.Join(dir, "browser", file.Name())))
		}
	}
	return err
}

// addSettings fills a home that has no config.toml. One that has keeps its
// policy, which may be stricter than the backup's.
func (r Restoration) addSettings(source *backup.Backup, stage string) error {
	if _, err := os.Lstat(filepath.Join(r.Dirs.Config, "config.toml")); err == nil {
		return nil
	}
	for name := range source.Files {
		own, _ := filepath.Rel(configPart, name) // both are relative
		path := filepath.Join(r.Dirs.Config, own)
		if _, err := os.Lstat(path); err == nil || !filepath.IsLocal(own) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(stage, name))
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceState deletes nothing: what was there moves to a folder of its own.
func replaceState(dir, built string) (replaced string, err error) {
	names := slices.Concat(keptFolders(), []string{"search.db", "search.db-wal", "search.db-shm", "audit.0", "audit.1", "audit.head", "vault", "state.db-wal", "state.db-shm", "state.db"})
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if replaced == "" {
			if replaced, err = os.MkdirTemp(dir, "replaced-"+time.Now().Format(time.DateOnly)+"-"); err != nil {
				return "", err
			}
		}
		if err := os.Rename(path, filepath.Join(replaced, name)); err != nil {
			return replaced, err
		}
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(built, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return replaced, err
		}
	}
	return replaced, nil
}
