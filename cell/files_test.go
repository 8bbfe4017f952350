package cell

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestGrants(t *testing.T) {
	spec := project(t, `mkdir -p ro/rw; echo seen >ro/file`)
	other := t.TempDir()
	outside(t, other, `echo one >granted; echo two >neighbour; mkdir real; ln -s real link`)
	spec.Read = []string{spec.Dir + "/ro", other + "/granted"}
	spec.Write = append(spec.Write, spec.Dir+"/ro/rw", other+"/link")
	equal(t, sh(t, newHost(t, Options{}), spec, `
		cat ro/file `+other+`/granted; test ! -e `+other+`/neighbour
		touch ro/new 2>/dev/null || echo refused
		touch new ro/rw/new `+other+`/link/new`), "seen\none\nrefused")
	for _, path := range []string{spec.Dir + "/new", spec.Dir + "/ro/rw/new", other + "/real/new"} {
		info, err := os.Stat(path)
		must(t, err)
		equal(t, int(info.Sys().(*syscall.Stat_t).Uid), os.Geteuid())
	}
}

func TestRootWorksInAUsersFolderAsThatUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can work in another user's folder")
	}
	spec := project(t, `chown 1234:1234 .; echo private >roots; chmod 600 roots`)
	equal(t, sh(t, newHost(t, Options{}), spec, `touch new; cat roots 2>/dev/null || echo refused; chmod g+s new 2>/dev/null || echo refused`), "refused\nrefused")
	equal(t, outside(t, spec.Dir, `stat -c %u:%g new`), "1234:1234")
}

func TestUngrantedWorkingFolderIsEmpty(t *testing.T) {
	h := newHost(t, Options{})
	for _, dir := range []string{project(t, `touch secret`).Dir, "/srv/cell-test/project"} {
		equal(t, sh(t, h, Spec{Dir: dir}, `pwd; ls -A; touch new`), dir)
		equal(t, exists(dir+"/new"), false)
	}
}

func TestBadGrantsAreRefused(t *testing.T) {
	own := t.TempDir()
	h := newHost(t, Options{Forbidden: []string{own}})
	spec := project(t, `ln -s `+t.TempDir()+` docs`)
	spec.Read = []string{spec.Dir + "/docs"}
	refused(t, h, spec, "a symbolic link in the writable folder")
	refused(t, h, Spec{Read: []string{own}}, "Gatehouse's own files")
	refused(t, h, Spec{Read: []string{"relative"}}, "not an absolute path")
	refused(t, h, Spec{Read: []string{spec.Dir + "/missing"}}, "no such file")
	refused(t, h, Spec{Read: []string{"/proc"}}, "a cell has its own")
	refused(t, h, Spec{Hide: []string{"[x"}}, "not a pattern")
}

func TestGatehousesOwnFilesCannotBeSeenOrReplaced(t *testing.T) {
	spec := project(t, `mkdir -p dotfiles/config/gatehouse; ln -s dotfiles/config config; echo rule >config/gatehouse/config.toml`)
	self, err := os.Executable()
	must(t, err)
	spec.Write = append(spec.Write, filepath.Dir(self))
	spec.DirNamed = true
	h := newHost(t, Options{StateDir: spec.Dir + "/state", Forbidden: []string{spec.Dir + "/config/gatehouse", spec.Dir + "/later/home"}})
	equal(t, sh(t, h, spec, `
		find config/gatehouse/ state later/home -mindepth 1
		for path in config dotfiles dotfiles/config dotfiles/config/gatehouse later state `+self+`; do
			if mv $path $path.moved 2>/dev/null; then echo moved $path; fi
		done
		if touch config/gatehouse/new 2>/dev/null || touch `+self+` 2>/dev/null; then echo written; fi
		touch dotfiles/config/other; command -v gatehouse`), Program)
}

func TestFilesAreAddedAndReplaced(t *testing.T) {
	files := map[string][]byte{ownDir + "/ca.pem": []byte("new\n"), "/etc/services": []byte("replaced\n"), "/opt/a/b": []byte("deep\n")}
	equal(t, sh(t, newHost(t, Options{Files: files}), Spec{}, `
		for f in `+ownDir+`/ca.pem /etc/services /opt/a/b; do cat $f; if chmod +w $f 2>/dev/null; then echo writable; fi; done`), "new\nreplaced\ndeep")
}

func TestOnlyASavedHomeLasts(t *testing.T) {
	own := t.TempDir()
	h := newHost(t, Options{Forbidden: []string{own}, Spares: 1})
	const visit = `find ~ /tmp /var/tmp /dev/shm -name mark; touch ~/mark /tmp/mark /var/tmp/mark /dev/shm/mark`
	for range 2 {
		equal(t, sh(t, h, Spec{}, visit), "")
	}
	equal(t, sh(t, h, Spec{Home: own + "/homes/a"}, visit), "")
	equal(t, sh(t, h, Spec{Home: own + "/homes/a"}, visit), HomeDir+"/mark")
}

func TestSecretsAreHiddenByDefault(t *testing.T) {
	spec := project(t, `
		mkdir -p a/b .ssh venv/.env shared
		for f in .env a/b/.env a/.env.local .ssh/config id_ed25519 shared/values; do echo dummy >$f; done
		echo 'dummy PRIVATE KEY' >a/tls.pem; echo '_authToken=dummy' >.npmrc; ln -s ../shared/values a/.env
		for f in .env.example a/cert.pem venv/.env/activate a/.npmrc; do echo shown >$f; done`)
	h := newHost(t, Options{})
	const show = `grep -Rh . . | sort | uniq -c | xargs`
	equal(t, sh(t, h, spec, show), "4 shown")

	outside(t, spec.Dir, `echo dummy >a/b/.env.new`)
	equal(t, sh(t, h, Spec{Dir: spec.Dir, Read: spec.Write}, show), "4 shown")

	spec.Read = []string{spec.Dir + "/.env"}
	equal(t, sh(t, h, spec, `cat .env`), "dummy")
}

func TestAbsolutePatterns(t *testing.T) {
	spec := project(t, `mkdir 'a[1]' b; echo dummy >'a[1]/file'; echo dummy >b/file; echo shown >file`)
	elsewhere := project(t, `ln -s `+spec.Dir+`/b link; echo dummy >file`).Dir
	spec.Read = []string{elsewhere + "/file"}
	spec.Hide = []string{spec.Dir + `/a\[1]`, elsewhere + "/link", elsewhere + "/f*", "/usr/share/doc"}
	equal(t, sh(t, newHost(t, Options{}), spec, `grep -rh . .; ls /usr/share/doc; test ! -e `+elsewhere), "shown")
}

func TestTheProgramStaysReadOnlyWhenItIsRebuilt(t *testing.T) {
	spec, h := project(t, `echo old >gatehouse`), newHost(t, Options{})
	h.program.installed = spec.Dir + "/gatehouse"
	k := start(t, h, script(spec, `read go; while test -w gatehouse; do sleep 0.01; done; cat gatehouse`))
	outside(t, spec.Dir, `rm gatehouse; echo new >gatehouse`)
	_, err := k.in.WriteString("\n")
	must(t, err)
	out, _ := k.finish()
	equal(t, out, "new")
}

func TestHiddenFilesStayHiddenInLaterTasks(t *testing.T) {
	spec := project(t, `mkdir -p conf/prod locked; echo dummy >conf/prod/db.json; echo dummy >locked/.env; echo dummy >x.secret; echo shown >conf/db.json; git init -q`)
	spec.Hide = []string{"conf/prod/*.json", "*.secret"}
	h := newHost(t, Options{})
	equal(t, sh(t, h, spec, `mv conf other 2>/dev/null || echo pinned; git add -f locked/.env; mv locked moved; chmod 0 moved`), "pinned")
	outside(t, spec.Dir, `chmod 0 moved`)
	equal(t, sh(t, h, spec, `chmod 700 moved 2>/dev/null || :; cat moved/.env 2>/dev/null || :; cat x.secret conf/prod/db.json conf/db.json`), "shown")
	outside(t, spec.Dir, `chmod 700 moved`)
}

func TestAFileThatTheOwnerReplacesIsCoveredAgain(t *testing.T) {
	spec := project(t, `git init -q; echo dummy >.env`)
	k := start(t, newHost(t, Options{}), script(spec, `read go
		until test ! -s .env && test ! -w .git/config; do sleep 0.01; done; echo covered`))
	outside(t, spec.Dir, `echo dummy2 >new; mv new .env; git config alias.st status`)
	_, err := k.in.WriteString("\n")
	must(t, err)
	out, exit := k.finish()
	equal(t, out, "covered")
	equal(t, len(exit.Held), 0)
	equal(t, outside(t, spec.Dir, `git config alias.st`), "status")
}

func TestEveryKindOfCoverComesBack(t *testing.T) {
	h := newHost(t, Options{})
	const hidden, frozen = `test ! -s conf/file`, `test ! -w conf/file`
	for name, c := range map[string]struct {
		setup, covered string
		hide           []string
		frozen, sub    bool
	}{
		"a secret's link leads to it":  {setup: `ln -s conf/file .env`, covered: hidden},
		"git includes it":              {setup: `git init -q; git config include.path ../conf/file`, covered: frozen},
		"it steers Gatehouse":          {frozen: true, covered: frozen},
		"it is hidden as well as that": {frozen: true, hide: []string{"file"}, covered: hidden},
		"a sub-task's pattern":         {hide: []string{"file"}, sub: true, covered: hidden},
	} {
		t.Run(name, func(t *testing.T) {
			spec := project(t, `mkdir conf; echo '# old' >conf/file; `+c.setup)
			if c.frozen {
				spec.Frozen = []string{spec.Dir + "/conf/file"}
			}
			if c.sub {
				spec.Parent = waitingParent(t, h, spec, ":").Cell
			}
			spec.Hide, spec.Limits.Timeout = c.hide, 30*time.Second
			k := start(t, h, script(spec, `cat; until `+c.covered+`; do sleep 0.01; done`))
			outside(t, spec.Dir, `echo '# new' >saved; mv saved conf/file`)
			_, exit := k.finish()
			equal(t, exit.Code, 0)
		})
	}
}

func TestReplacingAFileThatAPatternHidesWakesTheSweep(t *testing.T) {
	spec := project(t, `touch data.sqlite`)
	spec.Hide = []string{"*.sqlite"}
	c, err := newHost(t, Options{}).Create(script(spec, "true"))
	must(t, err)
	outside(t, spec.Dir, `touch saved; mv saved data.sqlite`)
	eventually(t, "the sweep is woken", func() bool { return len(c.watching.wake) > 0 })
}

func TestTheOwnersHomeIsNotGrantedByAccident(t *testing.T) {
	spec := project(t, `mkdir .config Documents dotfiles; echo dummy >.config/token; echo letter >Documents/a; echo rc >dotfiles/rc; ln -s dotfiles/rc .bashrc`)
	spec.CallerEnv = []string{"HOME=" + spec.Dir}
	h := newHost(t, Options{})
	k := start(t, h, script(spec, `ls -A; touch lost 2>/dev/null || echo refused`))
	out, _ := k.finish()
	equal(t, out, "refused")
	contains(t, strings.Join(k.Notices(), ""), "too much to share by accident")
	for _, dir := range []string{"/", "/tmp", "/usr"} {
		equal(t, sh(t, h, Spec{Dir: dir, Write: []string{dir}}, `touch /tmp/private; touch lost 2>/dev/null || echo refused`), "refused")
	}
	below := spec
	below.Write = []string{spec.Dir, spec.Dir + "/Documents"}
	equal(t, sh(t, h, below, `ls -A; touch Documents/b; touch lost 2>/dev/null || echo refused`), "Documents\nrefused")

	spec.DirNamed = true
	equal(t, sh(t, h, spec, `cat Documents/a .bashrc; ls .config; touch dotfiles/rc 2>/dev/null || echo refused; echo x >.xprofile`), "letter\nrefused")
	equal(t, exists(spec.Dir+"/.xprofile"), false)
}

func TestToolchainsAndGitIdentityComeFromTheHome(t *testing.T) {
	home := t.TempDir()
	node := home + "/.nvm/versions/node/v20.0.0"
	outside(t, home, `
		mkdir -p `+node+`/bin `+node+`/lib/node_modules/npm .cargo/bin .rustup Documents
		printf '#!/bin/sh\necho "$0"\n' >`+node+`/lib/node_modules/npm/cli; chmod +x `+node+`/lib/node_modules/npm/cli
		ln -s ../lib/node_modules/npm/cli `+node+`/bin/npm
		echo dummy >.cargo/credentials.toml; echo dummy >Documents/a
		printf '[user]\n name = The Owner\n email = owner@mail.test\n[http]\n extraHeader = dummy\n' >.gitconfig`)
	spec := Spec{CallerEnv: []string{"HOME=" + home, "PATH=" + node + "/bin:" + home + "/.cargo/bin:" + home + ":" + home + "/Documents:.:/usr/bin"}}
	equal(t, sh(t, newHost(t, Options{}), spec, `
		npm; echo $RUSTUP_HOME; git config --list; grep -r dummy `+home+` || :; touch `+node+`/bin/new 2>/dev/null || echo refused`),
		node+"/bin/npm\n"+home+"/.rustup\nuser.name=The Owner\nuser.email=owner@mail.test\nrefused")
}

func TestEverydayToolsNeedNoFlags(t *testing.T) {
	h := newHost(t, Options{})
	for name, text := range map[string]string{
		"mktemp": `test -w "$(mktemp)"; echo ok >/dev/stdout`,
		"ssh":    `ssh -G x 2>/dev/null | grep -q '^hostname x' && echo ok`,
		"go":     `echo 'package main; func main() { println("ok") }' >main.go; go mod init x 2>/dev/null; go build; ./x`,
		"python": `python3 -m venv --without-pip .env; .env/bin/python -c 'print("ok")'`,
		"npm": `mkdir -p ~/dep/.vscode; cd ~/dep; echo '{"name":"dep","version":"1.0.0"}' >package.json; echo 'console.log("ok")' >index.js
			echo {} >.vscode/tasks.json; cd ..; tar czf dep.tgz dep; cd "$PROJECT"
			npm install --offline --silent --no-audit --no-update-notifier ~/dep.tgz; node -e 'require("dep")'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := project(t, "")
			spec.CallerEnv, spec.Env = os.Environ(), []string{"PROJECT=" + spec.Dir}
			out, exit := start(t, h, script(spec, text)).finish()
			equal(t, out, "ok")
			equal(t, len(exit.Held), 0)
		})
	}
}

// bigTree makes folders of 30 names each, with one secret in the last.
func bigTree(t testing.TB, files int) Spec {
	spec := project(t, "")
	var dir string
	for i := range files {
		name := fmt.Sprintf("f%d.js", i%30)
		if i%30 == 0 {
			dir = fmt.Sprintf("%s/%d/%d", spec.Dir, i/3000, i/30)
			must(t, os.MkdirAll(dir, 0o755))
			must(t, os.WriteFile(dir+"/"+name, nil, 0o644))
		} else {
			must(t, os.Link(dir+"/f0.js", dir+"/"+name))
		}
	}
	must(t, os.WriteFile(dir+"/.env", []byte("dummy"), 0o644))
	spec.Env = []string{"SECRET=" + dir + "/.env"}
	return spec
}

func TestHidingInALargeTree(t *testing.T) {
	equal(t, sh(t, newHost(t, Options{}), bigTree(t, 30_000), `wc -c <$SECRET`), "0")
}

func TestARelativePatternStartsAtEachGrantThoughTheyNest(t *testing.T) {
	h, top := newHost(t, Options{}), project(t, `mkdir -p app/conf; echo dummy >app/conf/key.json`).Dir
	app := top + "/app"
	for _, spec := range []Spec{{Write: []string{app, top}}, {Write: []string{app}, Read: []string{app + "/conf"}}} {
		spec.Dir = app
		sub := spec
		sub.Parent = waitingParent(t, h, spec, ":").Cell
		for _, spec := range []Spec{spec, sub} {
			equal(t, sh(t, h, spec, `cat conf/key.json`), "dummy")
			spec.Hide = []string{"conf/*.json"}
			equal(t, sh(t, h, spec, `cat conf/key.json`), "")
		}
	}
}
