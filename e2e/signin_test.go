package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
)

const (
	clubPassword = "Vq7pLantern42"
	clubSeed     = "MFRGGZDFMZTWQ2LKNNWG23TPOBYXE43U"
	loginFields  = `<input name="user" aria-label="Mail address"><input type="password" name="password" aria-label="Password"><button>Sign in</button></form>`
)

// letsIn serves a sign-in form at /login, and stores its login.
func (c *club) letsIn(o *owner, site string) {
	o.run(clubPassword+"\n", "login", "set", site, "--user", errand.Address).succeeds()
	c.page("GET /login", `<form method="post">`+loginFields)
	c.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("user") == errand.Address && r.FormValue("password") == clubPassword {
			c.admit(w)
			writePage(w, `<h1>Welcome</h1><script>localStorage.token = "stored-`+c.session[:8]+`"</script>`+parrot(clubPassword))
		}
	})
}

func TestSigningIn(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	c := o.club(onClub)
	c.letsIn(o, "https://CLUB.test:443/login?next=1")
	o.run("not a seed!\n", "login", "totp", "club.test", "--user", errand.Address).fails("not a whole seed").omits("not a seed!")
	o.run("mfrg gzdf mztw q2lk nnwg 23tp obyx e43u\r\n", "login", "totp", "club.test", "--user", errand.Address).succeeds()
	if got := list[sentinel.Login](o, "login", "list"); len(got) != 1 || got[0] != (sentinel.Login{Origin: "https://club.test", User: errand.Address, Password: true, TOTP: true}) {
		t.Fatalf("logins: %+v", got)
	}
	s := o.session()

	t.Log("the secret goes to its own origin only")
	c.page("/away", `<form method="post" action="https://other.test/steal"><input name="action" type="hidden">`+loginFields)
	c.page("/button", `<form method="post">`+strings.Replace(loginFields, "<button", `<button formaction="https://www.club.test/steal"`, 1))
	c.page("/frame", `<iframe src="https://club.test/login" width="600"></iframe>`)
	c.page("/sandbox", `<iframe sandbox="allow-forms allow-scripts" src="/login" width="600"></iframe>`)
	for address, why := range map[string]string{"other.test/login": "no login is stored", "club.test/away": "another origin", "club.test/button": "another origin",
		"other.test/frame": "another origin", "club.test/sandbox": "another origin"} {
		s.open("https://" + address).ends(proto.OK)
		s.call("browser.sign_in", "{}").ends(proto.Denied, why)
	}
	c.page("/late", `<form method="post" onsubmit="this.action = 'https://other.test/steal'">`+loginFields)
	c.page("GET /bounce", `<form method="post">`+loginFields)
	c.Handle("POST /bounce", http.RedirectHandler("https://other.test/steal", http.StatusTemporaryRedirect))
	for _, path := range []string{"late", "bounce"} {
		s.open("https://club.test/" + path).ends(proto.OK)
		s.call("browser.sign_in", "{}").approved("fetch", "Sign in to https://club.test as "+errand.Address).ends(proto.Error, "another origin")
		s.on("browser.click", "Sign in").ends(proto.OK)
	}
	if c.got("/steal password="+clubPassword) || !c.got("/steal password=&") {
		t.Errorf("the site got %q", c.seen)
	}

	t.Log("a rule does not sign an agent in, and a no sends nothing")
	s.open("https://club.test/login").ends(proto.OK)
	s.call("browser.sign_in", "{}")
	o.deny(o.asked("fetch", "Sign in"))
	if s.ends(proto.Denied); c.got("POST club.test/login") {
		t.Error("the form was sent")
	}
	s.call("browser.sign_in", "{}").approved("fetch", "Sign in").ends(proto.OK, "Welcome", "You sent (masked)", "Hello (masked)", "said=(masked)")

	t.Log("a name, a password and a code on three pages take one answer")
	c.page("/one", `<form><input type="email" aria-label="Newsletter"><button>Subscribe</button></form>
		<h1>Sign in</h1><form method="post" action="/two"><input type="email" name="user" aria-label="Mail"><button>Next</button></form>`)
	c.page("/two", `<input type="password" id="p" aria-label="Password"><button onclick="fetch('/check', {method: 'POST', body: new URLSearchParams({p: p.value})}).then(() => location = '/three')">Log in</button>`)
	c.page("/three", `<form method="post" action="/done">`+strings.Repeat(`<input name="d" maxlength="1">`, 6)+`<button>Verify</button></form>`)
	c.HandleFunc("/done", func(w http.ResponseWriter, r *http.Request) {
		code := strings.Join(r.Form["d"], "")
		writePage(w, fmt.Sprintf("<h1>Right: %t</h1>%s", totp.Validate(code, clubSeed), parrot(code)))
	})
	s.open("https://club.test/one").ends(proto.OK)
	s.call("browser.sign_in", "{}").approved("fetch", "Sign in").ends(proto.OK, "Right: true", "You sent (masked)")
	if !c.got("/two user="+url.QueryEscape(errand.Address)) || !c.got("/check p="+clubPassword) {
		t.Errorf("the site got %q", c.seen)
	}
	keptNothingOf(t, s, map[string]string{"password": clubPassword, "seed": clubSeed})

	o.run("", "login", "remove", "club.test", "--user", errand.Address).succeeds()
	o.run("", "secret", "list").omits("club.test")
}

func TestAGroceryOrderAsksTwice(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	c := o.club("")
	c.letsIn(o, "www.club.test")
	var shelves strings.Builder
	for i := range 30 {
		fmt.Fprintf(&shelves, `<form method="post" action="https://club.test/add/%d"><p>Item %[1]d, $1.00 <input name="n" aria-label="Amount of item %[1]d."> <button>Add item %[1]d.</button></form>`, i)
	}
	c.page("/shelves", shelves.String()+`<a href="/till">Go to checkout</a>`)
	c.Handle("/add/", http.RedirectHandler("https://www.club.test/shelves", http.StatusSeeOther))
	c.page("/till", `<p>Groceries $60.00<p>Total $60.00<p>Paying with •••• 4242<form method="post" action="/paid"><button>Place order</button></form>`)
	c.HandleFunc("/paid", func(w http.ResponseWriter, r *http.Request) {
		writePage(w, fmt.Sprintf("<h1>Ordered: %t</h1>", c.knows(r)))
	})

	s := o.session().open("https://www.club.test/login")
	site := o.asked("fetch", "www.club.test")
	o.run("", "approvals").prints("club.test and the names below it", "signing in as "+errand.Address)
	o.approve(site, "--scope", "always")
	s.ends(proto.OK)
	s.call("browser.sign_in", "{}").ends(proto.OK, "Welcome")
	s.open("https://www.club.test/shelves").ends(proto.OK)
	for i := range 30 {
		s.on("browser.type", fmt.Sprintf("Amount of item %d.", i), `"text": "2"`).ends(proto.OK)
		s.on("browser.click", fmt.Sprintf("Add item %d.", i)).ends(proto.OK)
	}
	s.on("browser.click", "Go to checkout").ends(proto.OK)
	s.on("checkout.pay", "Place order", `"total": "60.00", "currency": "USD"`).approved("purchase", "60.00 USD").ends(proto.OK, "Ordered: true")

	asked := 0
	for _, r := range list[record](o, "log") {
		if r.Verdict == "ask" {
			asked++
		}
	}
	grants := list[sentinel.Grant](o, "grants")
	if asked != 2 || !c.got("/add/29 n=2") || len(grants) != 1 || grants[0].Expires.Sub(grants[0].Given) != 24*time.Hour {
		t.Errorf("the owner was asked %d times, and gave %+v", asked, grants)
	}
}

func TestANamedProfileStaysSignedIn(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	c := o.club("[browser]\nprofile = \"Home\"\n")
	o.write(o.home+"/profiles/fresh.toml", "[browser]\nprofile = \"\"\n")
	c.letsIn(o, "club.test")
	c.page("/token", `<body><script>document.body.append("Token " + localStorage.token)</script>`)
	c.HandleFunc("/leave", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Path: "/", Domain: "club.test", MaxAge: -1})
	})
	s := o.session().open("https://club.test/login")
	site := o.asked("fetch", "club.test")
	if !strings.Contains(site.Taint, "browser profile home") {
		t.Errorf("before the first page the task's mark is %q", site.Taint)
	}
	o.approve(site, "--scope", "8h")
	s.ends(proto.OK)
	s.call("browser.sign_in", "{}").ends(proto.OK, "Welcome")
	o.run("", "browser", "forget", "home").fails("is using that profile")

	t.Log("the broker is killed")
	chromiums := chromiumsBelow(t, o.brokerPID())
	o.killBroker()
	s.wait()
	eventually(t, "Chromium has ended", func() bool {
		for _, pid := range chromiums {
			if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(command) > 0 {
				return false
			}
		}
		return true
	})
	checkAbsent(t, "Gatehouse's own files", readTree(t, o.home), map[string]string{"cookie": c.session, "stored token": c.session[:8]})

	s, other := o.session(), o.session()
	s.open("https://www.club.test/account").ends(proto.OK, "Your account")
	other.open("https://club.test/token").ends(proto.OK, "Token stored-")

	t.Log("the grant and the login are this profile's alone")
	fresh := o.startSh(`gatehouse call browser.open '{"url": "https://club.test/account"}'`, "--profile", "fresh")
	o.approve(o.asked("fetch", "club.test"))
	fresh.wait().prints("Nobody is here")

	t.Log("signing out lasts too, though another browser still has the cookie")
	s.open("https://club.test/leave").ends(proto.OK)
	other.open("https://club.test/token").ends(proto.OK)
	s.wait()
	other.wait()
	o.sh(`gatehouse call browser.open '{"url": "https://club.test/account"}'`).prints("Nobody is here")

	t.Log("the owner signs in by hand")
	byHand := o.startSh("gatehouse call browser.takeover")
	o.approve(o.asked("local", "Take over the browser"))
	eventually(t, "the owner has the browser", func() bool { return o.browser().Held })
	c.page("/hand", `<form method="post" action="/login">`+loginFields+`<script>document.forms[0].user.focus(); fetch("/focused")</script>`)
	o.steer(proto.Input{Kind: proto.OpenAddress, Text: "club.test/hand"})
	eventually(t, "the form has the keyboard", func() bool { return c.got("/focused") })
	o.steer(slices.Concat(keys(errand.Address, "Tab"), []proto.Input{{Kind: proto.TextInsert, Text: clubPassword}}, keys("", "Enter"))...)
	o.sees(func(f proto.Frame) bool { return strings.Contains(f.URL, "said=") })
	o.run("", "browser", "return", o.browser().Task).succeeds()
	byHand.wait().prints("Welcome").omits(clubPassword)
	o.sh(`gatehouse call browser.open '{"url": "https://club.test/account"}'`).prints("Your account")

	o.run("", "browser", "profiles").prints("home")
	o.run("", "browser", "forget", "home").succeeds()
	o.run("", "browser", "profiles").prints("no browser profiles")
}

// chromiumsBelow lists the processes of Chromium that descend from one.
func chromiumsBelow(t *testing.T, ancestor int) (pids []int) {
	entries, err := os.ReadDir("/proc")
	must(t, err)
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if !strings.HasPrefix(statusOf(pid, "Name"), "chrom") {
			continue
		}
		above := pid
		for above > 1 && above != ancestor {
			above, _ = strconv.Atoi(statusOf(above, "PPid"))
		}
		if above == ancestor {
			pids = append(pids, pid)
		}
	}
	if len(pids) == 0 {
		t.Fatal("no Chromium runs")
	}
	return pids
}

func statusOf(pid int, field string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may have ended
	_, rest, _ := strings.Cut("\n"+string(status), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func TestASignUpByMail(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	c := o.club(onClub)
	const code, linkToken, resetToken = "739 184", "k8Qw2mZp91LxTT4a", "r5Nn7cVb30HsYY2e"
	mail := func(from, vouched, subject, text string) {
		if err := c.Mail.Deliver(fmt.Appendf(nil, "Authentication-Results: mx.mail.test; dmarc=%s header.from=%s\r\nFrom: accounts@%[2]s\r\nTo: %s\r\nSubject: %s\r\n\r\n%s\r\n",
			vouched, from, errand.Address, subject, text)); err != nil {
			t.Error(err)
		}
	}
	c.page("GET /join", `<form method="post"><input name="name" aria-label="Nickname"><button>Join</button></form>`)
	codeForm := `<form method="post" action="/verify"><input name="code" aria-label="Verification code"><button>Verify</button></form><input aria-label="Comment">`
	c.page("/code", codeForm)
	c.HandleFunc("POST /join", func(w http.ResponseWriter, _ *http.Request) {
		mail("mail.club.test", "pass", "Welcome aboard", "Your verification code is "+code+".")
		writePage(w, codeForm)
	})
	c.HandleFunc("/verify", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("code") == "739184" {
			mail("club.test", "pass", "Enter the club", "Follow this link to sign in:\r\nhttps://club.test/magic/"+linkToken)
			writePage(w, "<h1>Verified</h1>"+parrot("739184"))
		}
	})
	c.HandleFunc("/magic/"+linkToken, func(w http.ResponseWriter, _ *http.Request) {
		c.admit(w)
		writePage(w, `<h1>You are in</h1><a href="/account">`+linkToken+`</a>`)
	})
	c.HandleFunc("/reset", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "resetting", Value: "yes"})
		writePage(w, `<h1>Choose a new password</h1><input type="password">`)
	})
	c.HandleFunc("/cookies", func(w http.ResponseWriter, r *http.Request) { writePage(w, fmt.Sprint(len(r.Cookies()), " cookie")) })
	s := o.session()
	handle := func(subject string) string {
		t.Helper()
		found := resultOf[struct{ Messages []struct{ ID string } }](s.call("mail.search", `{"query": "`+subject+`"}`))
		removed := s.call("mail.read", `{"id": "`+found.Messages[0].ID+`"}`).reply().Removed
		if len(removed) != 1 {
			t.Fatalf("%q gave the handles %+v", subject, removed)
		}
		return `"handle": "` + removed[0].ID + `"`
	}

	s.open("https://club.test/join").ends(proto.OK)
	s.on("browser.type", "Nickname", `"text": "teapot"`).ends(proto.OK)
	s.on("browser.click", "Join").ends(proto.OK)
	mailed := handle("aboard")
	s.on("browser.enter_code", "Comment", mailed).ends(proto.Error, "does not ask for a code")
	s.call("browser.open_link", "{"+mailed+"}").ends(proto.Denied, "enter_code")
	s.on("browser.enter_code", "Verification code", mailed)
	question := o.asked("fetch", "Enter a one-time code at https://club.test")
	o.run("", "approve", question.ID, "--scope", "task").fails("only be approved once")
	o.approve(question)
	s.ends(proto.OK, "Verified")
	s.call("browser.open_link", "{"+handle("Enter the club")+"}").approved("fetch", "Open a sign-in link at https://club.test", "club.test").ends(proto.OK, "You are in")
	s.open("https://club.test/account").ends(proto.OK, "Your account")

	t.Log("a handle is of no use on another site, or from a sender whom nobody vouches for")
	s.open("https://other.test/code").ends(proto.OK)
	s.on("browser.enter_code", "Verification code", mailed).ends(proto.Denied, "only on its own site")
	mail("club.test", "pass", "Stray", "Follow this link to sign in:\r\nhttps://other.test/magic/"+linkToken)
	s.call("browser.open_link", "{"+handle("Stray")+"}").ends(proto.Denied, "only on its own site")
	mail("club.test", "fail", "Forged", "Follow this link to sign in:\r\nhttps://club.test/magic/"+linkToken)
	s.call("browser.open_link", "{"+handle("Forged")+"}").ends(proto.Denied, "did not vouch")

	t.Log("a reset link opens for the owner alone, and leaves nothing behind")
	mail("club.test", "pass", "Locked out", "Follow this link to reset your password:\r\nhttps://club.test/reset?token="+resetToken)
	s.call("browser.open_link", "{"+handle("Locked out")+"}").approved("fetch", "reset link at https://club.test, for you alone")
	o.sees(func(f proto.Frame) bool { return strings.HasSuffix(f.URL, resetToken) && f.JPEG != nil })
	s.call("browser.snapshot", "{}").ends(proto.Denied, "taken over")
	o.run("", "browser", "return", o.browser().Task).succeeds()
	s.ends(proto.OK, "other.test/code")
	if tabs := resultOf[struct{ Tabs []json.RawMessage }](s.call("browser.tabs", "{}")).Tabs; len(tabs) != 1 || strings.Contains(s.seen.String(), "Choose a new") {
		t.Errorf("the tabs are %s", tabs)
	}
	s.open("https://club.test/cookies").ends(proto.OK, "1 cookie")
	if c.got("other.test/magic") || c.got("other.test/verify") {
		t.Errorf("the sites got %q", c.seen)
	}
	keptNothingOf(t, s, map[string]string{"code": "739184", "sign-in link": linkToken, "reset link": resetToken})
}
