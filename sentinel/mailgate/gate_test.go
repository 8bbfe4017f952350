package mailgate_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/gatehouse/gatehouse/internal/rig/mailserver"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
)

const owner, password = "owner@mail.test", `pä"ss {1} word`

type rig struct {
	*mailgate.Gate
	t      *testing.T
	server *mailserver.Server
	cert   tls.Certificate
	dials  atomic.Int32
	done   chan struct{}
}

// start gives a gate to Dovecot. The only ticket is "read".
func start(t *testing.T) *rig {
	cert, roots, err := mailserver.SelfSigned()
	check(t, err)
	server, err := mailserver.Start(t.TempDir(), cert, owner, password)
	check(t, err)
	t.Cleanup(server.Close)
	r := &rig{t: t, server: server, cert: cert, done: make(chan struct{})}
	r.Gate = &mailgate.Gate{
		Account:  mailgate.Account{User: owner, IMAP: "imaps://" + server.IMAPS, SMTP: "smtps://" + server.SMTPS},
		Password: func(context.Context) (secret.Value, error) { return secret.New(password), nil },
		Roots:    func() *x509.CertPool { return roots },
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			r.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		},
		Redeem: func(ticket string) (<-chan struct{}, bool) { return r.done, ticket == "read" },
	}
	return r
}

func (r *rig) connect(serve func(context.Context, net.Conn)) net.Conn {
	worker, sentinel := net.Pipe()
	go serve(r.t.Context(), sentinel)
	return worker
}

// imap sends a script all at once, and returns all that comes back.
func (r *rig) imap(script string) string {
	conn := r.connect(r.ServeIMAP)
	go func() { _, _ = io.WriteString(conn, script+"z LOGOUT\r\n") }() // the gate may hang up first
	answer, err := io.ReadAll(conn)
	check(r.t, err)
	return string(answer)
}

func (r *rig) post(mail proto.Mail) error {
	_, err := r.Post(r.t.Context(), mail)
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mailOf(body string) proto.Mail {
	return proto.Mail{From: owner, To: []string{"desk@shop.test"}, Message: []byte("Subject: Hi\r\n\r\n" + body)}
}

func TestCheck(t *testing.T) {
	r := start(t)
	plain := mailgate.Account{User: owner, IMAP: "imap://" + r.server.IMAP, SMTP: "smtp://" + r.server.SMTP}
	for name, c := range map[string]struct {
		change func(*mailgate.Gate)
		want   string
	}{
		"TLS":                 {func(*mailgate.Gate) {}, "<nil>"},
		"STARTTLS":            {func(g *mailgate.Gate) { g.Account = plain }, "<nil>"},
		"unknown CA":          {func(g *mailgate.Gate) { g.Roots = x509.NewCertPool }, "not trusted"},
		"unknown CA, in IMAP": {func(g *mailgate.Gate) { g.Roots, g.Account = x509.NewCertPool, plain }, "not trusted"},
		"another name": {func(g *mailgate.Gate) {
			g.Account.SMTP = strings.Replace(plain.SMTP, "127.0.0.1", "localhost", 1)
		}, "not trusted"},
		"wrong scheme":    {func(g *mailgate.Gate) { g.Account.IMAP = "imaps://" + r.server.IMAP }, "scheme and port"},
		"wrong IMAP name": {func(g *mailgate.Gate) { g.Account.IMAP = "imaps://other@" + r.server.IMAPS }, "refused the sign-in"},
		"wrong SMTP name": {func(g *mailgate.Gate) { g.Account.SMTP = "smtps://other@" + r.server.SMTPS }, "refused the sign-in"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := &mailgate.Gate{Account: r.Account, Password: r.Password, Roots: r.Roots, Dial: r.Dial}
			c.change(gate)
			if got := fmt.Sprint(gate.Check(t.Context())); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestReadPassChangesNothing(t *testing.T) {
	r := start(t)
	const text = "a OK not the end {3}\r\n+ nor this\r\n"
	check(t, r.server.Deliver([]byte("Subject: Hi\r\n\r\n"+text)))
	const open = "l LOGIN worker \"read\"\r\ne EXAMINE INBOX\r\n"
	for _, command := range []string{
		"SELECT INBOX", `STORE 1 +FLAGS (\Deleted)`, `uid store 1 +FLAGS (\Seen)`, "UID  STORE 1 +FLAGS x", " STORE 1 +FLAGS x", "EXPUNGE", "CLOSE",
		"COPY 1 INBOX", "UID MOVE 1 INBOX", "CREATE x", "DELETE INBOX", "RENAME INBOX x", "SUBSCRIBE INBOX", "IDLE", "COMPRESS DEFLATE",
		"UNAUTHENTICATE", "LOGIN a b", "FETCH 1 BODY[]", "UID FETCH 1 (FLAGS body[TEXT])", "FETCH 1 (RFC822)", "FETCH 1 BINARY[1]",
	} {
		if got := r.imap(open + "a " + command + "\r\n"); !strings.Contains(got, "a NO [NOPERM]") {
			t.Errorf("%s: %s", command, got)
		}
	}
	for _, command := range []string{
		"NOOP\nb CREATE x", "NOOP\rb CREATE x", "SEARCH TEXT {10+}\r\nb CREATE x", "SEARCH TEXT {1}", "APPEND INBOX {1+}\r\nx", "NOOP\x00",
		"UID SEARCH TEXT {12}\r\n\r\nb CREATE x", "UID SEARCH TEXT {1}\r\nx {1+}", "UID SEARCH TEXT {0}", "UID FETCH 1 {1}\r\nx",
		"SEARCH TEXT " + strings.Repeat("x", 20000),
	} {
		if got := r.imap(open + "a " + command + "\r\n"); !strings.HasSuffix(got, "has literals.\r\n") {
			t.Errorf("%.40q: %s", command, got)
		}
	}
	// The server refuses this line before it asks for the literal.
	if got := r.imap(open + "a UID SEARCH ) {10}\r\nb CREATE x\r\n"); strings.Contains(got, "\nb ") {
		t.Errorf("a literal was taken for a command: %s", got)
	}
	got := r.imap(open + "a FETCH 1 BODY.PEEK[TEXT]\r\nb FETCH 1:* FLAGS\r\nc LIST \"\" *\r\n")
	if !strings.Contains(got, text+")\r\na OK") || !strings.Contains(got, `* 1 FETCH (FLAGS (\Recent))`) || strings.Count(got, "* LIST") != 3 {
		t.Errorf("the mailbox has changed, or cannot be read: %s", got)
	}
}

func TestTickets(t *testing.T) {
	r := start(t)
	for _, script := range []string{"a LOGIN worker guess", "a LOGIN worker write", "a LOGIN worker local", "a EXAMINE read"} {
		if got := r.imap(script + "\r\n"); !strings.Contains(got, "a NO") {
			t.Errorf("%s: %s", script, got)
		}
	}
	if r.dials.Load() != 0 {
		t.Errorf("a wrong ticket reached the server")
	}

	conn := r.connect(r.ServeIMAP)
	go fmt.Fprint(conn, "a LOGIN worker read\r\n")
	lines := bufio.NewScanner(conn)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "a OK") {
		t.Log(lines.Text())
	}
	close(r.done)
	if lines.Scan() || r.dials.Load() != 1 {
		t.Errorf("the connection outlived its call: %s", lines.Text())
	}
}

func TestCallsShareAConnectionAndSeeWhatHasChanged(t *testing.T) {
	r := start(t)
	var line net.Conn
	dial := r.Dial
	r.Dial = func(ctx context.Context, address string) (_ net.Conn, err error) {
		line, err = dial(ctx, address)
		return line, err
	}
	examine := func(folder, want string, dials int32) string {
		t.Helper()
		got := r.imap("l LOGIN worker read\r\ne EXAMINE " + folder + "\r\n")
		if !strings.Contains(got, want) || r.dials.Load() != dials {
			t.Fatalf("after %d connections, got %s; want %s", r.dials.Load(), got, want)
		}
		return got
	}
	examine("INBOX", "* 0 EXISTS", 1)
	if got := examine("INBOX", "* 0 EXISTS", 1); strings.Contains(got, "[CLOSED]") {
		t.Errorf("the folder was opened again: %s", got)
	}
	check(t, r.server.Deliver([]byte("Subject: Hi\r\n\r\nText.\r\n")))
	examine("INBOX", "* 1 EXISTS", 1)
	examine("Nowhere", "e NO", 1)
	examine("Archive", "[UIDNEXT 1]", 1)
	var validity uint32
	_, status, _ := strings.Cut(examine("INBOX", "* 1 EXISTS", 1), "[UIDVALIDITY ")
	_, err := fmt.Sscanf(status, "%d", &validity)
	check(t, err)
	kept := line
	check(t, r.File(t.Context(), proto.Filing{Folder: "INBOX", MoveTo: "Archive", Validity: validity, UIDs: []uint32{1}}))
	examine("INBOX", "* 0 EXISTS", 2)
	check(t, kept.Close())
	examine("INBOX", "* 0 EXISTS", 3)
	if got := r.imap("l LOGIN worker guess\r\ne EXAMINE INBOX\r\n"); strings.Contains(got, "EXISTS") {
		t.Errorf("a wrong ticket got the connection: %s", got)
	}
}

func TestMailThatCouldBeReadInTwoWaysStays(t *testing.T) {
	r := start(t)
	approved := mailOf("Hello\r\n")
	for _, unsafe := range []proto.Mail{
		mailOf("a\n.\r\nMAIL FROM:<other@mail.test>\r\n"), mailOf("a\r.\rb\r\n"), mailOf("a\x00\r\n"), mailOf(strings.Repeat("a", 999) + "\r\n"),
		{From: "other@mail.test", To: approved.To, Message: approved.Message},
	} {
		if r.post(unsafe) == nil {
			t.Errorf("%q passed", unsafe.Message)
		}
	}
	if r.dials.Load() != 0 {
		t.Error("a refused mail made a connection")
	}
	if check(t, r.post(approved)); len(r.server.Sent()) != 1 {
		t.Errorf("sent %q", r.server.Sent())
	}
}

func TestWhatPassesArrivesUnchanged(t *testing.T) {
	r := start(t)
	r.Account.SMTP = "smtp://" + r.server.SMTP
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{".", ".", "\r\n", "\r\n", "\r\n", "a", " ", "QUIT", "\n"}
	for passed := 0; passed < 15; {
		body := ""
		for range 12 {
			body += pieces[random.IntN(len(pieces))]
		}
		mail := mailOf(body + "\r\n")
		if r.post(mail) == nil {
			passed++
		} else if _, _, err := mailgate.Describe(mail); err != nil {
			continue
		}
		if sent := r.server.Sent(); len(sent) != passed || !bytes.HasSuffix(sent[passed-1].Message, mail.Message) {
			t.Fatalf("%q arrived as %q", mail.Message, sent)
		}
	}
}

// carelessServer stands in for what Dovecot will not do: it offers neither
// STARTTLS nor AUTH=PLAIN, and repeats all it hears in its answers.
func carelessServer(conn net.Conn, verdict string, heard chan<- string) {
	var all, tag string
	defer func() { conn.Close(); heard <- all }()
	fmt.Fprint(conn, "* OK ready\r\n")
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		all += lines.Text()
		if tag == "" {
			tag, _, _ = strings.Cut(lines.Text(), " ")
		}
		if strings.HasSuffix(lines.Text(), "}") {
			fmt.Fprint(conn, "+ go on\r\n")
			continue
		}
		fmt.Fprintf(conn, "* OK %s.\r\n%s %s %s.\r\n", all, tag, verdict, all)
		tag = ""
	}
}

func TestSignInKeepsThePassword(t *testing.T) {
	r := start(t)
	for _, c := range []struct{ scheme, verdict string }{{"imaps", "OK"}, {"imaps", "NO"}, {"imap", "NO"}} {
		heard := make(chan string, 1)
		r.Account.IMAP = c.scheme + "://127.0.0.1"
		gate, server := net.Pipe()
		r.Dial = func(context.Context, string) (net.Conn, error) {
			if c.scheme == "imaps" {
				server = tls.Server(server, &tls.Config{Certificates: []tls.Certificate{r.cert}})
			}
			go carelessServer(server, c.verdict, heard)
			return gate, nil
		}
		if got := r.imap("a LOGIN worker read\r\n"); !strings.Contains(got, "a "+c.verdict) || strings.Contains(got, password) {
			t.Errorf("%v: the worker got %s", c, got)
		}
		check(t, gate.Close()) // which the gate would keep for the next call
		if got := <-heard; strings.Contains(got, password) != (c.scheme == "imaps") {
			t.Errorf("%v: the server got %s", c, got)
		}
	}
}

func TestNewAccount(t *testing.T) {
	for _, c := range []struct{ user, imap, smtp, want string }{
		{"owner@GMail.com", "", "", "imaps://imap.gmail.com smtps://smtp.gmail.com} <nil>"},
		{owner, "imap://name@[::1]:1143", "smtps://mail.test/", "<nil>"},
		{"owner", "", "", "not a mail address"},
		{owner, "imaps://mail.test", "", "servers of mail.test are not known"},
		{owner, "mail.test", "mail.test:587", "imaps://mail.test smtp://mail.test:587} <nil>"},
		{owner, "imaps:/mail.test", "smtp://mail.test", "--imap URL is not valid"},
		{owner, "imaps://mail.test", "imaps://mail.test", "--smtp URL is not valid"},
		{owner, "imaps://mail.test:99999", "smtp://mail.test", "--imap URL is not valid"},
		{owner, "imaps://name:hunter2@mail.test", "smtp://mail.test", "holds a password"},
	} {
		if got := fmt.Sprint(mailgate.NewAccount(c.user, c.imap, c.smtp)); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%v: %s", c, got)
		}
	}
}

func TestARefusedMailSaysWhetherToTryAgain(t *testing.T) {
	r := start(t)
	to := func(domain string) proto.Mail {
		mail := mailOf("Hello\r\n")
		mail.To = append(mail.To, "desk@"+domain)
		return mail
	}
	for want, mail := range map[string]proto.Mail{
		"would fail again": to(mailserver.RefusedDomain), "try again later": to(mailserver.BusyDomain),
		"attach less": mailOf(strings.Repeat(strings.Repeat("a", 998)+"\r\n", 41_000)),
	} {
		if got := fmt.Sprint(r.post(mail)); !strings.Contains(got, want) || len(r.server.Sent()) > 0 {
			t.Errorf("got %s, want %s, and nothing sent", got, want)
		}
	}
}

func TestOnlyARefusedTokenIsReplacedAndOnlyOnce(t *testing.T) {
	for _, c := range []struct {
		name, next, want string
		untrusted        bool
		told, dials      int32
	}{
		{name: "a new token", next: "second", want: "refused the token", told: 1, dials: 2},
		{name: "no new token", next: "first", want: "refused the token", told: 1, dials: 1},
		{name: "another failure", next: "second", want: "is not trusted", untrusted: true, dials: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := start(t)
			token, told := "first", int32(0)
			r.Password = func(context.Context) (secret.Value, error) { return secret.New(token), nil }
			r.OAuth, r.Refused = true, func(secret.Value) error { token, told = c.next, told+1; return nil }
			if c.untrusted {
				r.Roots = x509.NewCertPool
			}
			if got := fmt.Sprint(r.Check(t.Context())); !strings.Contains(got, c.want) || told != c.told || r.dials.Load() != c.dials {
				t.Errorf("after %d refusals and %d connections: %s", told, r.dials.Load(), got)
			}
		})
	}
}

func TestAFullServerIsNoWrongPassword(t *testing.T) {
	r := start(t)
	for range 10 { // the owner's other programs take all that Dovecot allows
		client, err := imapclient.DialTLS(r.server.IMAPS, &imapclient.Options{TLSConfig: &tls.Config{RootCAs: r.Roots()}})
		check(t, err)
		defer client.Close()
		check(t, client.Login(owner, password).Wait())
	}
	if got := fmt.Sprint(r.Check(t.Context())); !strings.Contains(got, "too many connections") {
		t.Errorf("got %s", got)
	}
}

func TestAFilingOfMailThatHasGoneChangesNothing(t *testing.T) {
	r := start(t)
	check(t, r.server.Deliver([]byte("Subject: Hi\r\n\r\nText.\r\n")))
	var validity uint32
	_, status, _ := strings.Cut(r.imap("l LOGIN worker read\r\ne EXAMINE INBOX\r\n"), "[UIDVALIDITY ")
	_, err := fmt.Sscanf(status, "%d", &validity)
	check(t, err)
	file := func(validity uint32, uids ...uint32) string {
		return fmt.Sprint(r.File(t.Context(), proto.Filing{Folder: "INBOX", MoveTo: "Archive", Validity: validity, UIDs: uids}))
	}
	for _, c := range [][2]string{{file(validity+1, 1), "renumbered"}, {file(validity, 1, 2), "have left"}, {file(validity, 1, 1), "<nil>"}} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
