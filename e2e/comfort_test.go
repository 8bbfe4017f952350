package e2e

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/internal/rig/terminal"
)

// desk is the owner at a shell.
type desk struct {
	*owner
	*terminal.Terminal
}

func (o *owner) sitDown() desk { return desk{o, terminal.Open(o.t, o.command)} }

// launch starts a script, which is kept in a file so that the terminal does not echo it.
func (d desk) launch(runner, script string) {
	d.write(d.work+"/script", script)
	d.Press(runner + " sh script\n")
}

// worksAsOutside tries resizing, Ctrl-C, Ctrl-Z and fg on scripts that runner starts.
func (d desk) worksAsOutside(runner string) {
	d.Resize(30, 100)
	d.launch(runner, `trap 'stty size' WINCH; trap 'trap - INT; echo caught' INT; stty size; while :; do sleep 0.02; done`)
	d.Expect("30 100")
	d.Resize(40, 120)
	d.Expect("40 120")
	d.Press("\x03")
	d.Expect("caught")
	d.Press("\x03")
	d.ExpectCode(128 + int(syscall.SIGINT))

	d.launch(runner, `echo ready; read line; echo "got $line"; exit 3`)
	d.Expect("ready")
	d.Press("\x1a")
	d.Expect("Stopped")
	d.ExpectCode(128 + int(syscall.SIGTSTP))
	d.Press("fg\n")
	eventually(d.t, "the terminal is the task's again", d.IsRaw)
	d.Press("more\r")
	d.Expect("got more")
	d.ExpectCode(3)
	if d.IsRaw() {
		d.t.Error("the terminal was left raw")
	}
}

func TestTheTerminalIsAsOutside(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		d := o.sitDown()
		const task = "gatehouse run --"
		d.worksAsOutside(task)
		d.worksAsOutside(task + " " + task)

		d.launch(task, `trap 'touch hung-up; exit' HUP; mkfifo alive; exec 3<>alive; setsid sleep 1000 & echo ready; wait`)
		d.Expect("ready")
		must(t, d.Master.Close())
		eventually(t, "the task has ended", func() bool { return len(list[taskStatus](o, "tasks")) == 0 })
		_, err := os.Stat(o.work + "/hung-up")
		must(t, err)
		if fifo, err := os.OpenFile(o.work+"/alive", os.O_WRONLY|unix.O_NONBLOCK, 0); err == nil {
			_ = fifo.Close()
			t.Error("a process survived, and holds the FIFO open")
		}
	})
}

// prepare makes a folder in the owner's home with a script that runs on the host.
func (o *owner) prepare(name, script string) (dir string) {
	o.t.Helper()
	dir = o.user + "/" + name
	o.mkdir(dir)
	cmd := o.command("/bin/sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		o.t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return dir
}

func (o *owner) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	o.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// allowedWithoutAsking checks that the log has each of the actions, and that nothing was asked, denied or tainted.
func (o *owner) allowedWithoutAsking(summaries ...string) {
	o.t.Helper()
	var allowed string
	for _, r := range list[record](o, "log") {
		if r.Tainted || r.Verdict != "note" && r.Verdict != "allow" {
			o.t.Errorf("in the log: %+v", r)
		} else if r.Verdict == "allow" {
			allowed += r.Summary + "\n"
		}
	}
	result{t: o.t, args: []string{"log"}, stdout: allowed}.prints(summaries...)
}

// aptRoot assembles just enough of Debian, from this machine's files, for apt to install a package.
const aptRoot = `
	mkdir -p usr/bin usr/sbin usr/lib usr/lib64 usr/share etc/apt/apt.conf.d etc/apt/preferences.d \
		var/lib/dpkg/updates var/lib/dpkg/info var/lib/apt/lists/partial var/cache/apt/archives/partial var/log/apt
	for d in bin sbin lib lib64; do ln -s usr/$d $d; done
	PATH=/usr/bin:/usr/sbin:/bin:/sbin
	programs="$(for p in sh rm tar diff apt-get dpkg dpkg-deb dpkg-split ldconfig start-stop-daemon; do command -v $p; done)
		/usr/lib/apt/methods/http /usr/lib/apt/methods/store"
	for f in $programs $(ldd $programs 2>/dev/null | grep -o '/[^ ]* (' | tr -d '(' | sort -u); do mkdir -p ".${f%/*}"; cp -fL "$f" ".$f"; done
	cp -r /usr/share/dpkg usr/share; : >var/lib/dpkg/status
	echo root:x:0:0::/root:/bin/sh >etc/passwd; echo root:x:0: >etc/group; echo 'hosts: files dns' >etc/nsswitch.conf
	echo 'deb [trusted=yes] http://debian.test/ ./' >etc/apt/sources.list`

const aptRepository = `
	mkdir -p p/DEBIAN p/usr/bin
	printf 'Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: <owner@mail.test>\nDescription: greets\n' >p/DEBIAN/control
	printf '#!/bin/sh\necho greetings\n' >p/usr/bin/greet; chmod -R 755 p
	dpkg-deb --root-owner-group -Zgzip --build p greet.deb
	{ cat p/DEBIAN/control; echo "Filename: greet.deb"; echo "Size: $(wc -c <greet.deb)"; echo "SHA256: $(sha256sum <greet.deb | cut -c-64)"; } >Packages`

func TestAptInstallsThroughSentinel(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Skip("the test root is made from this machine's apt, and it has none")
	}
	everyOwner(t, func(_ *testing.T, o *owner) {
		root, mirror := o.prepare("root", aptRoot), o.serve(http.FileServer(http.Dir(o.prepare("mirror", aptRepository))))
		o.configure(fmt.Sprintf(`unattended = true
			rule = [{host = "debian.test", methods = ["GET"], then = "allow"}]
			network.hosts = {"debian.test:80" = %q}`, mirror))
		o.sh("apt-get update && apt-get install -y greet", "--rootfs", root).succeeds()
		o.sh("greet", "--rootfs", root).prints("greetings").succeeds()
		o.allowedWithoutAsking("debian.test/greet.deb")
	})
}

// serveSSH answers every command with its own text, and returns its address and its public key.
func serveSSH(t *testing.T) (address, key string) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, sessions, requests, err := ssh.NewServerConn(conn, config); err == nil {
				go ssh.DiscardRequests(requests)
				for session := range sessions {
					answerSSH(session)
				}
			}
		}
	}()
	return listener.Addr().String(), string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
}

// answerSSH leaves its failures for the client to report.
func answerSSH(session ssh.NewChannel) {
	channel, requests, err := session.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		var run struct{ Command string }
		if request.Type == "exec" && ssh.Unmarshal(request.Payload, &run) == nil {
			_ = request.Reply(true, nil)
			_, _ = fmt.Fprintln(channel, "ran", run.Command)
			_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
			return
		}
	}
}

func TestSSHPassesUnderARuleForItsPort(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		address, key := serveSSH(t)
		o.configure(fmt.Sprintf(`unattended = true
			rule = [{host = "forge.test:22", then = "allow"}]
			network.hosts = {"forge.test:22" = %q, "forge.test:2222" = %[1]q}`, address))
		o.write(o.work+"/known", "* "+key)
		const client = "ssh -n -o BatchMode=yes -o UserKnownHostsFile=known "
		o.sh(client + "forge.test uptime").prints("ran uptime").succeeds()
		o.allowedWithoutAsking("forge.test:22")
		o.sh(client + "-p 2222 forge.test uptime").fails("port 2222").omits("ran uptime")
	})
}

const npmRegistry = `
	mkdir package; echo '{"name": "greet", "version": "1.0.0"}' >package/package.json; echo 'console.log("greetings")' >package/index.js
	tar -czf greet.tgz package
	printf '{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "greet", "version": "1.0.0",
		"dist": {"tarball": "http://npm.test/greet.tgz", "shasum": "%s"}}}}' $(sha1sum <greet.tgz | cut -c-40) >greet`

func TestACleanTaskInstallsAndFetchesWithoutAsking(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		forge := o.prepare("forge", `git init -q -b main repo; git config --global safe.directory '*'
			git -C repo -c user.name=Owner -c user.email=owner@mail.test commit -q --allow-empty -m upstream`)
		git, err := exec.LookPath("git")
		must(t, err)
		backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + forge, "GIT_HTTP_EXPORT_ALL=1", "HOME=" + o.user}}
		o.configure(fmt.Sprintf(`unattended = true
			files.private = ["~/Documents"]
			rule = [{host = "npm.test", methods = ["GET"], then = "allow"}, {host = "forge.test", methods = ["GET"], then = "allow"}]
			network.hosts = {"npm.test:80" = %q, "forge.test:80" = %q}`,
			o.serve(http.FileServer(http.Dir(o.prepare("registry", npmRegistry)))), o.serve(backend)))
		o.write(o.user+"/Documents/tax", "private")
		o.prepare("project", strings.Join([]string{
			"git init -q", "git remote add origin http://forge.test/repo", "echo {} >package.json",
			`printf 'registry=http://npm.test\naudit=false\nupdate-notifier=false\n' >.npmrc`,
		}, "; "))

		o.sh(`set -e; test -f `+o.user+`/Documents/tax; npm install greet; node -r greet -e ''
			git fetch origin; git log --format=%s origin/main`).prints("greetings", "upstream").omits("gatehouse:").succeeds()
		o.allowedWithoutAsking("npm.test/greet.tgz", "forge.test/repo")
	})
}
