package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
	"github.com/gatehouse/gatehouse/internal/store"
)

// moved is the same owner, with another home for Gatehouse.
func (o *owner) moved(name string) *owner {
	other := *o
	other.home = o.user + "/" + name
	other.env = append(o.env[:len(o.env):len(o.env)], "GATEHOUSE_HOME="+other.home)
	o.t.Cleanup(func() { other.run("", "stop") })
	return &other
}

// pairDevice stores a device as the console does, without the cost of a browser.
func (o *owner) pairDevice(name string) {
	db, err := store.Open(o.t.Context(), o.home+"/state.db")
	must(o.t, err)
	defer db.Close()
	must(o.t, db.Exec("INSERT INTO console_devices (id, hash, origin, name, paired, seen) VALUES ('device_1', 'none', 'https://localhost', ?, unixepoch(), unixepoch())", name))
}

// stored runs a statement on the home's database.
func (o *owner) stored(statement string) {
	db, err := store.Open(o.t.Context(), o.home+"/state.db")
	must(o.t, err)
	defer db.Close()
	must(o.t, db.Exec(statement))
}

// purchaseRow stores a purchase that has been paid, in dollars.
func purchaseRow(id, merchant string) string {
	return fmt.Sprintf("INSERT INTO purchases (id, merchant, items, total, currency, started, issuer, charged, ended) VALUES ('%s', '%s', '', 1250, 'USD', unixepoch() * 1000000000, '', 1250, 1)", id, merchant)
}

func TestARestoreForgetsNoSpendingAndRevivesNoLogin(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	folder := o.dir + "/backups"
	key := o.run("", "backup", "start", folder).succeeds()
	o.write(o.home+"/browser/bank.jar", "sealed")
	o.stored(purchaseRow("act_1", "earlier.test") + "; UPDATE purchases SET ended = NULL, charged = 0, kept = 1, expires = (unixepoch() + 3600) * 1000000000")
	o.run("", "backup", "now").succeeds()
	o.run("", "backup", "stop").succeeds()
	o.run("", "browser", "forget", "bank").succeeds()
	o.run("", "stop").succeeds()
	o.stored("UPDATE purchases SET ended = 1, charged = 1250; " + purchaseRow("act_2", "later.test"))

	o.run(key, "backup", "restore", folder).prints("left out the browser profile bank").succeeds()
	o.run("", "browser", "profiles").omits("bank").succeeds()
	bought := list[struct{ Authorized, State string }](o, "purchases")
	if len(bought) != 2 || slices.ContainsFunc(bought, func(p struct{ Authorized, State string }) bool { return p.Authorized != "12.50" || p.State == "live" }) {
		t.Errorf("the ledger: %+v", bought)
	}
	o.run("", "stop").succeeds()
	o.run(key, "backup", "restore", folder, "--keep-logins").succeeds()
	o.run("", "browser", "profiles").prints("bank")
}

func TestARestoreRevivesNoSecretOrConnector(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	folder := o.dir + "/backups"
	set := func(name, host string) {
		o.run("a-dummy-token-of-some-length\n", "secret", "set", name, "--host", host).succeeds()
	}
	for _, name := range []string{"UNCHANGED", "REMOVED", "NARROWED"} {
		set(name, "*.api.test")
	}
	set("PLUGIN_TOKEN", "items.test")
	o.run("", "connector", "add", buildPlugin(t, "internal/rig/hostile"), "--yes").succeeds()
	key := o.run("", "backup", "start", folder).succeeds()
	o.run("", "backup", "stop").succeeds()
	o.run("", "connector", "remove", "hostile").succeeds()
	o.run("", "secret", "remove", "REMOVED").succeeds()
	set("NARROWED", "one.api.test")
	o.run("", "stop").succeeds()
	checkAbsent(t, "the home", readTree(t, o.home), map[string]string{"secret's name": "REMOVED"})
	must(t, os.RemoveAll(o.home+"/vault"))

	for range 2 { // the second has only the first one's word for it
		o.run(key, "backup", "restore", folder).prints("left out REMOVED", "left out NARROWED").omits("backup accept").succeeds()
	}
	o.run("", "secret", "list").prints("UNCHANGED").omits("REMOVED", "NARROWED").succeeds()
	o.run("", "connector", "list").omits("hostile").succeeds()
	o.run("", "log", "verify").succeeds()
	o.run("", "stop").succeeds()
	o.run(key, "backup", "restore", folder, "--keep-secrets").succeeds()
	o.run("", "secret", "list").prints("REMOVED", "NARROWED")

	// What is left of a log that has lost some of its later records still counts.
	o.run("", "secret", "remove", "UNCHANGED").succeeds()
	o.run("", "stop").succeeds()
	o.stored("DELETE FROM audit WHERE seq = (SELECT max(seq) - 1 FROM audit)")
	o.run(key, "backup", "restore", folder).prints("left out UNCHANGED", "backup accept").succeeds()
	o.run("", "connector", "list").omits("hostile").succeeds()
}

func TestARestoreThatCannotKnowWhatCameLaterIsWary(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	folder := o.dir + "/backups"
	key := o.run("", "backup", "start", folder).succeeds()
	used := o.moved("used")
	used.run("", "tasks").succeeds()
	used.run("", "stop").succeeds()
	used.run(key, "backup", "restore", folder).prints("backup accept").succeeds()

	fresh := o.moved("fresh")
	for range 2 { // the first restore leaves a former state that knows no more
		fresh.run(key, "backup", "restore", folder).prints("backup accept").succeeds()
	}
	fresh.sh("true").succeeds()
	fresh.run("", "taint").prints(o.work, "backup accept")
	fresh.run("", "backup", "accept").succeeds()
	fresh.run("", "taint", "clear", o.work).succeeds()
	fresh.run("", "stop").succeeds()
	fresh.sh("true").succeeds()
	fresh.run("", "taint").omits(o.work).succeeds()
	fresh.run("", "backup", "accept").fails("nothing to do")
}

func TestNoTaskCanChangeTheBackups(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	s := o.shell()
	s.run("true")
	o.run("", "backup", "start", o.work+"/backups").fails("can write that folder")
	s.wait()
	key := o.run("", "backup", "start", o.work+"/backups").succeeds()
	o.sh("rm -rf backups/*; mv backups moved; touch other").succeeds()
	o.moved("fresh").run(key, "backup", "restore", o.work+"/backups").succeeds()
}

func TestVerifyNeedsTheDiskOfTheCheckpoints(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.configure(fmt.Sprintf("audit.checkpoints = %q", o.dir+"/unmounted/checkpoints"))
	o.run("", "log", "verify").fails("mounted")
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	world := o.world(`ask_timeout = "200ms"` + errand.Rules)
	folder := o.dir + "/back ups"
	o.run("", "backup", "now").fails("backup start")
	o.run("", "backup", "start", o.home+"/inside").fails("elsewhere")
	key := o.run("", "backup", "start", folder).succeeds()
	o.run("", "backup", "start", folder).fails("backup stop")

	s := o.shell("--read", agent)
	s.run(agent + " repeat https://api.test/status 2500 4").prints("done")
	s.run("curl -s https://elsewhere.test/")
	o.approve(o.asked("fetch", "elsewhere.test"), "--scope", "always")
	s.run(sendMail)
	s.run(readMail).prints("teapot")
	s.wait()
	o.pairDevice("a lost phone")
	o.run("", "backup", "now").succeeds()
	checkAbsent(t, "the backup", readTree(t, folder), map[string]string{"token": world.Token, "host": "elsewhere.test", "project": o.work})
	checkAbsent(t, "the home", readTree(t, o.home), map[string]string{"recipient": "kitchen@office.test", "command": "exec sh", "key": strings.TrimSpace(key)})

	// These come after the last backup.
	o.run("", "backup", "stop").succeeds()
	o.run("", "revoke", list[struct{ ID string }](o, "grants")[0].ID).succeeds()
	o.mkdir(o.user + "/later")
	o.sh(readMail, "--write", o.user+"/later").succeeds()

	fresh := o.moved("fresh")
	fresh.run("AGE-SECRET-KEY-1\n", "backup", "restore", folder).fails("not a backup's key")
	fresh.run(o.moved("stranger").run("", "backup", "start", folder).succeeds(), "backup", "restore", o.work).fails("has no backup")
	fresh.run(" "+strings.ToLower(key), "backup", "restore", folder).prints("left out the grant", "elsewhere.test").omits("changed").succeeds()
	fresh.run("", "log", "verify").succeeds()
	fresh.run("", "grants").omits("elsewhere.test")
	fresh.run("", "console", "devices").omits("a lost phone").succeeds()
	fresh.run("", "taint").prints(o.work)
	fresh.run("", "backup", "accept").succeeds()
	fresh.sh(`curl -s -H "Authorization: Bearer $API_TOKEN" https://api.test/status; `+readMail, "--secret", "API_TOKEN").prints(`"signed_in": true`, "teapot")
	if n := strings.Count(fresh.run("", "log").stdout, "GET https://api.test/status"); n != 2501 {
		t.Errorf("the restored log has %d of 2501 requests", n)
	}
	fresh.run("", "backup", "now").fails("backup start")

	o.run(key, "backup", "restore", folder).fails("gatehouse stop")
	o.run("", "stop").succeeds()
	o.run(key, "backup", "restore", folder, "--keep-grants", "--keep-devices").prints("former state").omits("backup accept").succeeds()
	o.run("", "console", "devices").prints("a lost phone")
	o.run("", "grants").prints("elsewhere.test")
	o.run("", "taint").prints(o.work, o.user+"/later")

	o.run("", "stop").succeeds()
	segments, _ := filepath.Glob(folder + "/*/log-1024-*")
	must(t, os.Truncate(segments[0], 1000))
	o.run(key, "backup", "restore", folder).fails("log-1024-", "damaged")
	o.run("", "grants").prints("elsewhere.test")
}

func TestBackupsFollowByThemselves(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.run("a first passphrase\na first passphrase\n", "secret", "rotate", "--key", "passphrase")
	key := o.run("", "backup", "start", o.dir+"/backups").succeeds()
	o.write(o.user+"/private/letter", "canary")
	o.sh("cat "+o.user+"/private/letter", "--private", o.user+"/private").succeeds()

	fresh := o.moved("fresh")
	eventually(t, "the mark is backed up", func() bool {
		fresh.run("", "stop")
		must(t, os.RemoveAll(fresh.home))
		fresh.run(key+"a new passphrase\n", "backup", "restore", o.dir+"/backups").succeeds()
		fresh.run("", "taint").fails("locked")
		fresh.run("a new passphrase\n", "unlock").succeeds()
		return strings.Contains(fresh.run("", "taint").stdout, "letter")
	})

	must(t, os.Rename(o.dir+"/backups", o.dir+"/unmounted"))
	o.run("", "backup", "now").fails("mounted")
	eventually(t, "health tells of it", func() bool { return o.failing("backup") })
	eventually(t, "the log tells of it", func() bool { return strings.Contains(o.run("", "log").stdout, "backup fails") })
	o.run("", "health").succeeds()
}
