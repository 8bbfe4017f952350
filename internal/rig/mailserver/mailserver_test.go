package mailserver_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/gatehouse/gatehouse/internal/rig/mailserver"
)

const childDir = "MAILSERVER_TEST_DIR"

func start(t *testing.T, dir string) (*mailserver.Server, *tls.Config) {
	cert, roots, err := mailserver.SelfSigned()
	check(t, err)
	server, err := mailserver.Start(dir, cert, "owner@mail.test", "pass:word")
	check(t, err)
	return server, &tls.Config{RootCAs: roots}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDeliverAndClose(t *testing.T) {
	server, config := start(t, t.TempDir())
	defer server.Close()
	client, err := imapclient.DialTLS(server.IMAPS, &imapclient.Options{TLSConfig: config})
	check(t, err)
	check(t, client.Login("owner@mail.test", "pass:word").Wait())
	for want := range uint32(3) {
		inbox, err := client.Select("INBOX", nil).Wait()
		if check(t, err); inbox.NumMessages != want {
			t.Errorf("%d messages, not %d", inbox.NumMessages, want)
		}
		check(t, server.Deliver([]byte("Subject: Hi\n\nHello\n")))
	}
	server.Close()
	if client.Noop().Wait() == nil {
		t.Error("Dovecot answers after Close")
	}
}

func TestDovecotDiesWithItsParent(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		server, _ := start(t, dir)
		fmt.Println(server.IMAP)
		_, _ = io.Copy(io.Discard, os.Stdin) // until killed
		return
	}
	dir, err := os.MkdirTemp("", "rig") // short, since it takes the sockets too
	check(t, err)
	defer os.RemoveAll(dir)
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), childDir+"="+dir, "TMPDIR="+dir)
	_, err = parent.StdinPipe()
	check(t, err)
	out, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	address, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	conn, err := net.Dial("tcp", strings.TrimSpace(address))
	check(t, err)
	_, err = bufio.NewReader(conn).ReadString('\n')
	check(t, err)

	check(t, parent.Process.Kill())
	_ = parent.Wait() // killed
	if rest, _ := io.ReadAll(conn); len(rest) > 0 {
		t.Errorf("Dovecot lived to say %q", rest)
	}
}
