package egress_test

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/egress"
)

// clientVar makes the test binary a Go client of the URL in it.
const clientVar = "EGRESS_TEST_GET"

func goClient(url string) {
	request := must(http.NewRequest("GET", url, nil))
	request.Header.Set("Authorization", "Bearer "+os.Getenv("KEY"))
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // it is closed, which must hides
	defer response.Body.Close()
	must(io.Copy(os.Stdout, response.Body))
}

// shell runs scripts in real cells that share a folder, wired to the gate as
// the broker wires them.
func (r *rig) shell(programs ...string) func(script string) (output string, ok bool) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			r.t.Fatalf("%s is not installed; `make test` installs it", program)
		}
	}
	files, env := r.proxy.Trust()
	host := must(cell.NewHost(cell.Options{StateDir: r.t.TempDir(), Files: files}))
	r.t.Cleanup(func() { check(r.t, host.Close()) })
	dir := r.t.TempDir()
	env = append(env, "KEY="+r.key, "GIT_AUTHOR_NAME=Owner", "GIT_AUTHOR_EMAIL=owner@mail.test", "GIT_COMMITTER_NAME=Owner", "GIT_COMMITTER_EMAIL=owner@mail.test")
	return func(script string) (string, bool) {
		output, input, _ := os.Pipe()
		defer output.Close()
		input.Fd() // makes it blocking, as programs expect
		c, err := host.Create(cell.Spec{
			Command: []string{"/bin/sh", "-ec", script}, Dir: dir, Write: []string{dir}, Env: env, CallerEnv: os.Environ(), Stdout: input, Stderr: input,
		})
		input.Close()
		if err != nil {
			return err.Error(), false
		}
		go r.gate.ServeDNS(c.Doors().DNS)
		for _, door := range c.Doors().TCP {
			go func() {
				for conn, err := door.Accept(); err == nil; conn, err = door.Accept() {
					go r.gate.Serve(r.gate.Admit(conn, conn.LocalAddr().(*net.TCPAddr).AddrPort(), ""))
				}
			}()
		}
		if err := c.Start(); err != nil {
			return err.Error(), false
		}
		text, _ := io.ReadAll(output)
		return string(text), c.Wait().Code == 0
	}
}

const javaClient = `cat > Get.java <<'END'
import java.net.*;
import java.net.http.*;
class Get {
    public static void main(String[] args) throws Exception {
        var uri = URI.create("https://api.test/");
        var auth = "Bearer " + System.getenv("KEY");
        var old = uri.toURL().openConnection();
        old.setRequestProperty("Authorization", auth);
        old.getInputStream().close();
        var request = HttpRequest.newBuilder(uri).header("Authorization", auth).build();
        System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
END
java -XX:TieredStopAtLevel=1 Get.java`

func TestRealClientsNeedNoSettings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ program, script string }{
		"curl":        {"curl", `curl -sS --compressed -H "Authorization: Bearer $KEY" https://api.test/`},
		"curl HTTP/1": {"curl", `curl -sS --http1.1 -H "Authorization: Bearer $KEY" -H "Expect: 100-continue" -d a https://api.test/`},
		"Go":          {"sh", clientVar + "=https://api.test/ " + cell.Program},
		"Java":        {"javac", javaClient},
		"Node":        {"node", `node -e 'fetch("https://api.test/", {headers: {authorization: "Bearer " + process.env.KEY}}).then(r => r.text()).then(console.log)'`},
		"Python with a guard against private addresses": {"python3", `python3 -c '
import ipaddress, os, socket, ssl, urllib.request as u
assert all(ipaddress.ip_address(a[4][0]).is_global for a in socket.getaddrinfo("api.test", 443))
strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
print(u.urlopen(u.Request("https://api.test/", headers={"Authorization": "Bearer " + os.environ["KEY"]}), context=strict).read().decode())'`},
		"openssl": {"openssl", `printf 'GET / HTTP/1.0\r\nAuthorization: Bearer %s\r\n\r\n' "$KEY" | openssl s_client -connect api.test:443 -ign_eof > out 2>&1 || true
openssl x509 -in out -out leaf.pem
openssl verify -x509_strict -purpose sslserver -verify_hostname api.test -CAfile "$SSL_CERT_FILE" leaf.pem
cat out`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, unattended+allow("api.test"))
			r.handle(func(w http.ResponseWriter, request *http.Request) {
				seen := request.Header.Get("Authorization")
				fmt.Fprintf(w, "real: %t, %s", seen == "Bearer "+realKey, seen)
			})
			if output, ok := r.shell(c.program)(c.script); !ok || !strings.Contains(output, "real: true, Bearer "+r.key) {
				t.Error(output)
			}
		})
	}
}

func TestChromiumsKeyIsInTheChain(t *testing.T) {
	r := newRig(t, "")
	conn := tls.Client(r.dial("web.test:443"), r.clientTLS("web.test"))
	check(t, conn.Handshake())
	chain := conn.ConnectionState().PeerCertificates
	if sum := sha256.Sum256(chain[len(chain)-1].RawSubjectPublicKeyInfo); base64.StdEncoding.EncodeToString(sum[:]) != r.proxy.TrustedKey() {
		t.Error("the chain does not end with the trusted key")
	}
}

// serveGit serves one empty repository with git's own backend, to the owner only.
func (r *rig) serveGit() {
	root := r.t.TempDir()
	must(exec.Command("git", "init", "--bare", "--initial-branch=main", filepath.Join(root, "r.git")).Output())
	backend := &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=owner"}}
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != realKey {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(request.Body) // CGI takes no chunks
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, request)
	})
}

func TestOnlySoManyOfGitsRefusalsAreTold(t *testing.T) {
	r := newRig(t, unattended)
	told := make(chan string, 200)
	r.start(egress.Cell{Tell: func(notice string) { told <- notice }})
	r.do(get("https://git.test/r.git/info/refs", "User-Agent", "git/2"))
	if r.do(post("https://git.test/", jsonType, "{}")); len(told) > 0 {
		t.Errorf("a client that shows the reason caused %q", <-told)
	}
	for range 101 {
		r.do(post("https://git.test/r.git/git-receive-pack", "text/plain", "push", "User-Agent", "git/2"))
	}
	if len(told) != 100 || !strings.Contains(<-told, wouldAsk) {
		t.Errorf("there were %d notices", len(told))
	}
}

func TestGit(t *testing.T) {
	r := newRig(t, allow("api.test"))
	sh := r.shell("git")
	r.serveGit()
	run := func(script string, passes bool) {
		t.Helper()
		const functions = `commit() { git commit -q --allow-empty -m "$1 $(seq 200)"; }; cd one 2>/dev/null || true; `
		if output, ok := sh(functions + script); ok != passes || !ok && !strings.Contains(output, "HTTP 403") {
			t.Errorf("%s:\n%s", script, output)
		}
	}
	run(`git clone -q https://me:$KEY@api.test/r.git one; cd one; git checkout -qB main; commit first; git push -q origin main`, true)

	r.configure(unattended + readOnly)
	run(`git clone -q https://me:$KEY@api.test/r.git ../two; git fetch -q; git -c protocol.version=0 clone -q https://me:$KEY@api.test/r.git ../three`, true)
	run(`commit second; git push origin main`, false)

	r.configure(readOnly)
	for _, c := range [][2]string{
		{`git push origin main`, `(push "refs/heads/main")`},
		{`git commit -q --amend --allow-empty -m other; git push -f origin main`, `(force push "refs/heads/main")`},
	} {
		done := make(chan struct{})
		go func() { defer close(done); run(c[0], true) }()
		if q := r.question(); !strings.HasSuffix(q.Summary, c[1]) || !strings.Contains(fmt.Sprint(q.Details), "refs/heads/main") {
			t.Errorf("%s: the owner is asked %s", c[0], q.Summary)
		}
		r.approve(sentinel.Once)
		<-done
	}

	r.configure(unattended + readOnly + "[[rule]]\nhost = \"api.test\"\nbranches = [\"agent/**\"]\nthen = \"allow\"\n")
	run(`git checkout -qb agent/fix; commit one; git push origin agent/fix`, true)
	// Like messages make git send commits as deltas, and a long pack makes it probe first.
	run(`for i in $(seq 20); do commit $i; done; head -c 3000000 /dev/urandom > big; git add big; commit big; git push origin agent/fix`, true)
	run(`commit more; git push origin agent/fix agent/fix:main`, false)
	run(`git reset -q --hard HEAD~3; commit instead; git push -f origin agent/fix`, false)
	run(`git push origin :agent/fix`, false)

	r.configure(unattended + allow("api.test") + "[[rule]]\nhost = \"api.test\"\nforce = true\nthen = \"deny\"\n")
	run(`git push -f origin agent/fix`, false)
	run(`git checkout -q main; commit last; git push origin main`, true)
}
