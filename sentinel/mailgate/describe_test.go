package mailgate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
)

func describe(message string, to ...string) (string, error) {
	summary, details, err := mailgate.Describe(proto.Mail{From: owner, To: to, Message: []byte(strings.ReplaceAll(message, "\n", "\r\n"))})
	for _, d := range details {
		summary += fmt.Sprintf("\n%s: %s", d.Label, d.Value)
	}
	return summary, err
}

const multipart = "Content-Type: multipart/mixed; boundary=b\n\n"

func TestDescribe(t *testing.T) {
	for message, want := range map[string]string{
		`From: <owner@mail.test>
To: <a@shop.test>
Cc: "The bank" <b@shop.test>, unsent@shop.test
Subject: =?utf-8?q?Gr=C3=B6=C3=9Fe=0ATo:_x?=
Mime-Version: 1.0
X-Extra: more
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: quoted-printable

Hello=1B[2J=E2=80=AE=F3=A0=81=81
`: `Send "Größe<U+000A>To: x" from owner@mail.test to a@shop.test, b@shop.test, c@shop.test
From: owner@mail.test
To: a@shop.test
Cc: b@shop.test
Bcc: c@shop.test
Subject: Größe<U+000A>To: x
Text: Hello<U+001B>[2J<U+202E><U+E0041>
Header Cc: "The bank" <b@shop.test>, unsent@shop.test
Header X-Extra: more`,

		"Subject: Files\n" + multipart + `--b
Content-Type: text/html

<b>Hi</b>
--b
Content-Type: image/png; name=a.png
Content-Transfer-Encoding: base64

YWJj
--b--
`: `Send "Files" from owner@mail.test to a@shop.test, b@shop.test, c@shop.test
From: owner@mail.test
Bcc: a@shop.test, b@shop.test, c@shop.test
Subject: Files
Part 1: <b>Hi</b>
Part 1 header Content-Type: text/html
Part 2: A file of 3 bytes, with SHA-256 ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
Part 2 header Content-Type: image/png; name=a.png
Header Content-Type: multipart/mixed; boundary=b`,
	} {
		if got, err := describe(message, "a@shop.test", "b@shop.test", "c@shop.test"); err != nil || got != want {
			t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
		}
	}
}

func TestDescribeRefusesWhatItCannotShow(t *testing.T) {
	for _, message := range []string{
		"",
		"Subject: a\nSubject: b\n\n",
		"Subject : a\n\n",
		": hidden\nSubject: a\n\n",
		" hidden\nSubject: a\n\n",
		"Bcc: b@shop.test\n\n",
		"Subject: =?utf-7?q?a?=\n\n",
		"Subject: a\n\nno line end",
		"Subject: a\n\nhidden\rshown\n",
		"Content-Type: text/plain; charset=utf-16\n\nab\n",
		"Content-Transfer-Encoding: x-uuencode\n\nab\n",
		"Content-Transfer-Encoding: base64\n\nYQ==\nhidden\n",
		"Content-Transfer-Encoding: base64\n\n/w==\n",
		"Content-Type: message/rfc822\n\nSubject: a\n\nb\n",
		multipart + "hidden\n--b\n\na\n--b--\n",
		multipart + "--b\n\na\n--b--\nhidden\n",
		multipart + "--b\n\na\n--b \n\nb\n--b--\n",
		multipart + "--b\nContent-Type: multipart/mixed; boundary=c\n\n--c\n\na\n--c--\n--b--\n",
	} {
		if got, err := describe(message, "a@shop.test"); err == nil {
			t.Errorf("%q is shown as %s", message, got)
		}
	}
	for _, to := range []string{"", "a@shop.test> NOTIFY=SUCCESS", "a%other.test@shop.test", "@other.test:a@shop.test", "a@shоp.test", "a@shop.test\n"} {
		if _, err := describe("Subject: a\n\n", to); err == nil {
			t.Errorf("%q passes for an address", to)
		}
	}
}
