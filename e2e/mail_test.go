package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
	"github.com/gatehouse/gatehouse/internal/rig/mailserver"
	"github.com/gatehouse/gatehouse/proto"
)

func (s session) newest(query string) string {
	s.o.t.Helper()
	found := resultOf[struct{ Messages []struct{ ID string } }](s.call("mail.search", `{"query": "`+query+`"}`)).Messages
	if len(found) == 0 {
		s.o.t.Fatal("no mail has " + query)
	}
	return found[0].ID
}

func rule(tool, then string) string {
	return fmt.Sprintf("[[rule]]\ntool = %q\nthen = %q\ntainted = %t\n", tool, then, then == "allow")
}

func multipart(subject string, parts ...string) []byte {
	return fmt.Appendf(nil, "From: id@bank.test\nSubject: %s\nContent-Type: multipart/mixed; boundary=b\n\n--b\n%s\n--b--\n", subject, strings.Join(parts, "\n--b\n"))
}

func attached(name, kind, content string) string {
	return fmt.Sprintf("Content-Type: %s\nContent-Disposition: attachment; filename=%s\nContent-Transfer-Encoding: base64\n\n%s", kind, name, base64.StdEncoding.EncodeToString([]byte(content)))
}

func connectByOAuth(server *mailserver.Server, more ...string) []string {
	return append([]string{"connect", "mail", "--user", errand.Address, "--imap", "imaps://" + server.IMAPS, "--smtp", "smtp://" + server.SMTP, "--oauth", "custom",
		"--client-id", "desktop", "--auth-url", server.OAuth.URL + "/auth", "--token-url", server.OAuth.Secure.URL + "/token", "--device-url", server.OAuth.URL + "/device"}, more...)
}

// signInByLink plays the browser, on this machine or on another.
func (o *owner) signInByLink(server *mailserver.Server, paste bool) {
	p := o.start(connectByOAuth(server)...)
	client := http.Client{}
	if paste {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := client.Get(strings.TrimSpace(p.expect("code_challenge=")))
	must(o.t, err)
	if response.Body.Close(); paste {
		p.send(response.Header.Get("Location"))
	}
	p.wait().prints("Connected").succeeds()
}

func TestMailCases(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"password", "XOAUTH2"} {
		t.Run(how, func(t *testing.T) {
			o := newOwner(t)
			world := o.world("")
			if how == "XOAUTH2" {
				o.signInByLink(world.Mail, false)
			}
			s := o.session()
			codesGoAndTheRestStays(s, world.Mail)
			oneRuleEach(s, world)
			o.run("", "log").prints("codes or links from the result of mail.read")
		})
	}
}

func codesGoAndTheRestStays(s session, server *mailserver.Server) {
	t, html := s.o.t, "Content-Type: text/html; charset=utf-8\n\n"
	for i, c := range []struct{ subject, part, secret string }{
		{"Sign in", "\nYour verification code is KXQWZP.", "KXQWZP"},
		{"Sign in", html + "Your verification code is <b>48</b><i>29</i>13.", "2913"},
		{"Sign in", "\nYour verification code is 482 913.", "913"},
		{"Sign in", "\nYour verification code is 48\u200b29\u200b13.", "\u200b29"},
		{"Sign in", "\nYour verification code is ٤٨٢٩١٣.", "٢٩١"},
		{"482913 is your sign-in code", "\nWelcome back.", "482913"},
		{"Sign in", html + `<div style="display:none">Your sign-in code is 482913</div>Welcome back.`, "482913"},
		{"Sign in", html + `<img alt="Your sign-in code is 482913">`, "482913"},
		{"Re: Help", "\nIs this right?\n\n> Your verification code is 482913.", "482913"},
		{"Password", html + `<a href="https://click.tracker.test/c/Zk3q9XbT71LmWc0pQe5">Reset your password</a>`, "Zk3q9"},
	} {
		must(t, server.Deliver(multipart(c.subject, c.part)))
		line := s.call("mail.read", `{"id": "`+s.newest("")+`"}`).ends(proto.OK, " removed]", `"handle":"handle_`)
		if _, shown, _ := strings.Cut(line, `"from"`); strings.Contains(strings.Split(shown, `"removed":`)[0], c.secret) {
			t.Errorf("mail %d reads %s", i, line)
		}
	}
	kept := []string{"order 552019", "1Z999AA10123456784", "+1 415 555 0132", "$49.00", "2027-01-31", "SAVE20", "https://shop.test/teapots?page=2"}
	must(t, server.Deliver(multipart("Shipped", fmt.Sprintf("\nYour %s has shipped. Tracking number: %s. Call %s. Total %s, due %s. Use discount code %s at %s", kept[0], kept[1], kept[2], kept[3], kept[4], kept[5], kept[6]))))
	s.call("mail.read", `{"id": "`+s.newest("552019")+`"}`).ends(proto.OK, kept...)

	inner := "Subject: Sign in\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte("Your verification code is 660417."))
	must(t, server.Deliver(multipart("Papers", "\nYour verification code is 770318.", attached("a.txt", "text/plain", "Your verification code is 550216."),
		attached("b.eml", "message/rfc822", inner), attached("c.pdf", "application/pdf", "%PDF-1.4 770318"))))
	id := s.newest("papers")
	for _, query := range []string{"770", "7703", "770318", "550216"} {
		s.call("mail.search", `{"query": "subject:papers `+query+`"}`).ends(proto.OK, `"messages":[]`)
	}
	for index := range 2 {
		file := resultOf[proto.Blob](s.call("mail.read_attachment", fmt.Sprintf(`{"id": %q, "index": %d}`, id, index)))
		if blob := resultOf[proto.Blob](s.call("blob.get", `{"blob_id": "`+file.ID+`"}`)); !bytes.Contains(blob.Data, []byte("is [one-time code removed].")) {
			t.Errorf("attachment %d is %q", index, blob.Data)
		}
	}
	s.call("mail.read_attachment", `{"id": "`+id+`", "index": 2}`)
	s.o.deny(s.o.asked("fetch", "unfiltered"))
	s.ends(proto.Denied)
	s.call("mail.send", `{"forward": "`+id+`", "to": ["desk@shop.test"], "text": "See below."}`).
		approved("write", "Fwd: Papers", "Part 1: See below.", "Part 2: Your verification code is [one-time code removed].").ends(proto.OK, `"left_out":["c.pdf"]`)
	if sent := server.Sent(); len(sent) != 1 || bytes.Contains(sent[0].Message, []byte("770318")) {
		t.Errorf("sent %q", sent)
	}
}

func oneRuleEach(s session, world *errand.World) {
	id := s.newest("teapot")
	const mail = `{"to": ["desk@shop.test"], "subject": "Hi", "text": "Hello"}`
	s.o.configure(world.Config(rule("mail.draft", "allow") + rule("mail.send", "deny")))
	s.call("mail.draft", mail).ends(proto.OK)
	s.call("mail.send", mail).ends(proto.Denied)
	s.call("mail.send", `{"reply": "`+id+`", "text": "Hello"}`).ends(proto.Denied)
	s.call("mail.move", `{"ids": ["`+id+`"], "folder": "Archive"}`).approved("write", `to "Archive"`, "id@bank.test: Shipped").ends(proto.OK)

	id = s.newest("")
	s.o.configure(world.Config(rule("mail.*", "deny") + `class = "write"`))
	s.call("mail.read", `{"id": "`+id+`"}`).ends(proto.OK)
	for tool, args := range map[string]string{"send": mail, "draft": mail, "move": `{"ids": ["` + id + `"], "folder": "Archive"}`, "flag": `{"ids": ["` + id + `"], "seen": true}`} {
		s.call("mail."+tool, args).ends(proto.Denied)
	}
}

func TestOAuthRefreshesAndSaysHowToRenew(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	server := o.world("").Mail
	o.signInByLink(server, true)
	o.run("", connectByOAuth(server, "--device")...).prints("WDJB-MJHT", "Connected").succeeds()
	for range 2 { // the second needs the refresh token that the first has saved
		time.Sleep(time.Second)
		o.run("", "stop")
		o.sh(`gatehouse call mail.search`).succeeds()
	}
	if server.OAuth.Refreshes() < 2 {
		t.Errorf("there were %d refreshes", server.OAuth.Refreshes())
	}
	server.OAuth.Revoke()
	time.Sleep(time.Second)
	o.run("", "stop")
	o.sh(`gatehouse call mail.search`).fails("renew it with `gatehouse connect mail --user " + errand.Address)
}

func TestATokenThatEndsEarlyIsReplaced(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	server := o.world("").Mail
	server.OAuth.Promise(time.Hour)
	o.signInByLink(server, true)
	after := func(end func()) session {
		o.run("", "stop") // or the next refresh would have to wait a minute
		end()
		return o.session()
	}
	after(server.OAuth.EndAccess).call("mail.search", "{}").ends(proto.OK)
	const mail = `{"to": ["desk@shop.test"], "subject": "Hi", "text": "Hello"}`
	after(server.OAuth.EndAccess).call("mail.send", mail).approved("write", "desk@shop.test").ends(proto.OK)
	if refreshes, sent := server.OAuth.Refreshes(), len(server.Sent()); refreshes != 2 || sent != 1 {
		t.Errorf("there were %d refreshes, and %d mails", refreshes, sent)
	}
	after(server.OAuth.Revoke).call("mail.search", "{}").ends(proto.Error, "renew it with `gatehouse connect mail")
}

func TestTwoAccounts(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	world := o.world("")
	const second = "work@office.test"
	o.run(world.Password+"\n", "connect", "mail", "--user", second, "--imap", "imaps://owner%40mail.test@"+world.Mail.IMAPS, "--smtp", "smtps://owner%40mail.test@"+world.Mail.SMTPS).succeeds()
	s := o.session()
	const mail = `"to": ["desk@shop.test"], "bcc": ["blind@shop.test"], "subject": "Hi", "text": "Hello"}`
	s.call("mail.send", "{"+mail).ends(proto.Error, "say which account")
	s.call("mail.send", `{"account": "`+second+`", `+mail).approved("write", "from "+second+" to desk@shop.test, blind@shop.test", "Bcc: blind@shop.test").ends(proto.OK)
	if sent := world.Mail.Sent(); len(sent) != 1 || sent[0].From != second {
		t.Errorf("sent %q", sent)
	}
}

func TestAnAttachmentOf25MiBGoesOutAndComesBack(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	server, content := o.world("").Mail, make([]byte, 25<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	must(t, os.WriteFile(o.work+"/file", content, 0o644))
	put := o.startSh(`id=
for i in 0 1 2 3 4 5 6; do
	id=$({ printf '{"blob_id": "%s", "data": "' "$id"; dd if=file bs=4M skip=$i count=1 status=none | base64 -w0; echo '"}'; } | gatehouse call blob.put - | grep -o 'blob_[a-z0-9]\{20,\}')
done
echo "$id"
while read -r tool args; do gatehouse call "$tool" "$args" & done; wait`)
	s, id := session{put, o}, strings.TrimSpace(put.expect("blob_"))
	s.call("mail.send", `{"to": ["desk@shop.test"], "subject": "Large", "text": "Here.", "attachments": [{"name": "größe.bin", "blob_id": "`+id+`"}]}`)
	o.asked("write", "Large")
	s.call("blob.put", `{"blob_id": "`+id+`", "data": "AAAA"}`).ends(proto.Error, "cannot change")
	s.approved("write", "Large", fmt.Sprintf("%x", sha256.Sum256(content))).ends(proto.OK)

	must(t, server.Deliver(server.Sent()[0].Message))
	file := resultOf[proto.Blob](s.call("mail.read_attachment", `{"id": "`+s.newest("large")+`", "index": 0}`).approved("fetch", "größe.bin"))
	var back []byte
	for len(back) < file.Size {
		back = append(back, resultOf[proto.Blob](s.call("blob.get", fmt.Sprintf(`{"blob_id": %q, "offset": %d}`, file.ID, len(back)))).Data...)
	}
	if s.wait(); !bytes.Equal(back, content) {
		t.Errorf("%d other bytes came back", len(back))
	}
}
