package mail

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const note = "[one-time code removed]"

func parts(kind string, parts ...string) string {
	return fmt.Sprintf("Content-Type: multipart/%s; boundary=%[1]s\n\n--%[1]s\n%s\n--%[1]s--\n", kind, strings.Join(parts, "\n--"+kind+"\n"))
}

func samples() []struct{ name, raw, want string } {
	const html = "Content-Type: text/html\n\n"
	return []struct{ name, raw, want string }{
		{"charsets", "Subject: =?koi8-r?B?8NLJ18XU?=\nContent-Type: text/plain; charset=iso-8859-2\nContent-Transfer-Encoding: quoted-printable\n\n=A3=F3=\nd=BC",
			`"Привет" "Łódź" [] false`},
		{"no charset", "\ncaf\xe9", `"" "café" [] false`},
		{"charset in the HTML", html + "<meta charset=windows-1251>\xc4\xe0", `"" "Да" [] false`},
		{"unknown charset", "Content-Type: text/plain; charset=x-none\n\nHello", `"" "Hello" [] false`},
		{"a subject in an unknown charset", "Subject: =?x-none?B?WW91ciBPVFAgaXMgNDgyOTEz?=\n\nHi", `"Your OTP is ` + note + `" "Hi" [] false`},
		{"HTML", html + `<title>x</title><style>p{}</style><h1>Hi &amp;
			bye</h1><p>See <a href="https://shop.test/a?b=1&amp;c">the <b>shop</b></a>, or <a href="https://shop.test/">https://shop.test/</a><br>now
			<table><tr><td>Tea<td>$5<tr><td><img alt="Pot"><td>$9</table><ul><li>a<li>b</ul><script>alert(1)</script>`,
			`"" "Hi & bye\n\nSee the shop <https://shop.test/a?b=1&c>, or https://shop.test/\nnow\n\nTea\t$5\nPot\t$9\n\n- a\n- b" [] false`},
		{"a code in cells", html + "<p>Your sign-in code</p><table><tr><td>4<td>8<td>2<td>9<td>1<td>3</table>", `"" "Your sign-in code\n\n` + note + `" [] false`},
		{"a button", html + `<a href="https://t.test/c/Zk3q9XbT71LmWc0p"><div>Reset your password</div></a>`, `"" "Reset your password <[reset link removed]>" [] false`},
		{"a code that only the HTML explains", "Subject: 482913\n" + parts("mixed", parts("alternative", "\nIt is 482913", html+"Your verification code is 482913"),
			"Content-Type: image/png; name=482913.png\nContent-Transfer-Encoding: base64\n\nYWJj"),
			fmt.Sprintf(`%q "It is %s" [{%[2]s.png image/png 3}] false`, note, note)},
		{"a stub of plain text", parts("alternative", "\nNo HTML?", html+strings.Repeat("a", 300)), `"" "` + strings.Repeat("a", 300) + `" [] false`},
		{"an attached mail", parts("mixed", "\nOne", "Content-Type: message/rfc822\n\nSubject: a\n\nb", "\nTwo"), `"" "One\n\nTwo" [{ message/rfc822 15}] false`},
		{"parts that break off", "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nOne\n--b\n", `"" "One" [] true`},
		{"no blank line", "Subject: a\nContent-Type: multipart/mixed; boundary=b\nThis is MIME.\n--b\n\nOne\n--b--\n", `"a" "One" [] false`},
		{"a broken header before base64", "From nobody\nContent-Transfer-Encoding: base64\n\nWW91ciBPVFAgaXMgNDgyOTEz", `"" "Your OTP is ` + note + `" [] true`},
		{"an unknown encoding", "Content-Transfer-Encoding: x-base64\n\nNDgyOTEz", `"" "" [{ text/plain 8}] false`},
		{"a zone out of range", "Date: Sat, 2 Jan 2027 09:00:00 +2400\n\nHi", `"" "Hi" [] false`},
	}
}

func TestParse(t *testing.T) {
	for _, c := range samples() {
		l := parse([]byte(strings.ReplaceAll(c.raw, "\n", "\r\n")), false)
		files := []string{}
		for _, a := range l.Attachments {
			files = append(files, fmt.Sprintf("{%s %s %d}", a.Name, a.Type, a.Size))
		}
		if got := fmt.Sprintf("%q %q %v %v", l.Subject, l.Text, files, l.Incomplete); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
	if got := parse([]byte("From: \"bank@bank.test\" <other@shop.test>\n\n"), false).From; got != `"bank@bank.test" <other@shop.test>` {
		t.Errorf("a name that poses as an address reads %s", got)
	}
	if got := parse([]byte("From: \"=?UTF-8?Q?Caf=C3=A9?=\" <desk@shop.test>\n\n"), false).From; got != "Café <desk@shop.test>" {
		t.Errorf("an encoded name in quotes reads %s", got)
	}
}

// One mail that cannot be encoded would make every search fail.
func TestDamagedMailStillReads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range samples() {
		for damage := range 300 {
			raw := []byte(c.raw)
			for range damage % 4 {
				raw[random.IntN(len(raw))] = byte(random.IntN(256))
			}
			size := len(raw) - damage%2*random.IntN(len(raw))
			if _, err := json.Marshal(parse(raw[:size], size < len(raw))); err != nil {
				t.Fatalf("%q: %v", raw, err)
			}
		}
	}
}
