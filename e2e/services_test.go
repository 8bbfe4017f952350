package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// connectGitHub stands in for GitHub, with git's real server, and makes the
// owner's project a clone of their repository there. It returns the token.
func connectGitHub(o *owner, s *sites) string {
	token, repository := "ghp_"+rand.Text()+"0123456789", o.dir+"/github/owner/project.git"
	git, err := exec.LookPath("git")
	must(o.t, err)
	o.write(o.user+"/.gitconfig", "[user]\nname = Owner\nemail = owner@mail.test\n[init]\ndefaultBranch = main\n")
	if out, err := o.command("sh", "-ec", `git init -q --bare "$0"; git init -q; git remote add origin git@github.com:owner/project.git`, repository).CombinedOutput(); err != nil {
		o.t.Fatalf("%v: %s", err, out)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + o.dir + "/github", "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=owner"}}
	s.HandleFunc("github.com/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	s.HandleFunc("api.github.com/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case !strings.HasSuffix(r.Header.Get("Authorization"), " "+token):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/graphql":
			fmt.Fprint(w, `{"data": {"repository": {"hasIssuesEnabled": true, "issues": {"totalCount": 1, "nodes": [{"number": 7, "title": "The spout drips", "state": "OPEN"}]}}}}`)
		default:
			fmt.Fprint(w, `{"login": "owner", "default_branch": "main"}`)
		}
	})
	o.run("ghp_wrong\n", "connect", "github").fails("did not accept the token").omits("ghp_wrong")
	o.run(token+"\n", "connect", "github").prints("Connected GitHub for owner").succeeds()
	return token
}

func TestConnectGitHub(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	token := connectGitHub(o, newSites(o, "github.com", "api.github.com"))
	o.sh(`env`).omits("GITHUB_TOKEN", "GH_TELEMETRY").succeeds()
	o.run("", "why", "https://api.github.com/user").prints("ask")
	o.sh(`gatehouse run --secret GITHUB_TOKEN -- gh api user`, "--secret", "GITHUB_TOKEN").prints(`"login"`).succeeds()
	o.run("", "taint", "clear", o.work).succeeds()
	o.write(o.home+"/profiles/work.toml", `secrets = ["GITHUB_TOKEN"]`)
	given := []string{"--profile", "work"}
	o.sh(`env; gh issue list`, given...).prints("The spout drips", "GITHUB_TOKEN=ghp_").omits(token).succeeds()

	const push = `git commit -q --allow-empty -m Work && git push origin main`
	p := o.startSh(push, given...)
	o.deny(o.asked("write", "refs/heads/main"))
	p.wait().fails("HTTP 403", "gatehouse: git does not show the answer to its request to github.com: Gatehouse denied this: the owner said no")
	// In a cell, the caller of a sub-task is told in the same way.
	p = o.startSh(`gatehouse run --secret GITHUB_TOKEN -- git push origin main 2>&1 | sed 's/^/agent reads /'`, given...)
	o.deny(o.asked("write", "refs/heads/main"))
	p.wait().prints("agent reads gatehouse: git does not show", "the owner said no")
	p = o.startSh(push, given...)
	o.approve(o.asked("write", "refs/heads/main"))
	p.wait().prints("[new branch]").succeeds()

	o.run("", "why", "https://api.github.com/user").prints("ask")
	o.run("", "why", "--secret", "GITHUB_TOKEN", "https://api.github.com/user").prints("allow", "GITHUB_TOKEN.toml")
	o.run("", "why", "--secret", "GITHUB_TOKN", "https://api.github.com/user").fails("secret")

	// What a tainted task asks of a stranger's repository, the stranger may get to see.
	o.run("", "why", "--profile", "work", "--tainted", "https://api.github.com/repos/stranger/x").prints("ask")
	p = o.startSh(`git fetch origin && git ls-remote https://github.com/stranger/x`, given...)
	o.deny(o.asked("fetch", "stranger/x"))
	p.wait().fails(`remote: {"status":"denied"`, "Gatehouse denied this", "403")

	o.run("", "secret", "remove", "GITHUB_TOKEN").succeeds()
	o.run("", "why", "--profile", "work", "https://api.github.com/user").prints("ask")
}

func TestConnectTelegram(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	s, token, start := newSites(o, "api.telegram.org"), "123456789:"+rand.Text()+"abcdefghi", make(chan string, 1)
	o.configure("unattended = true\n" + s.config)
	var mu sync.Mutex
	var sent []string
	var polls atomic.Int32
	s.HandleFunc("/bot"+token+"/{method}", func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.PathValue("method") {
		case "getMe":
			fmt.Fprint(w, `{"ok": true, "result": {"username": "owners_bot"}}`)
		case "getUpdates":
			if r.URL.Query().Has("offset") {
				t.Error("the bot's unread messages were dropped")
			}
			if polls.Add(1) == 1 {
				fmt.Fprint(w, `{"ok": true, "result": [{"update_id": 1, "message": {"text": "unread", "chat": {"id": 7, "type": "private"}}}]}`)
				return
			}
			fmt.Fprintf(w, `{"ok": true, "result": [{"update_id": 1, "message": {"text": "/start", "chat": {"id": 666, "type": "private"}}},
				{"update_id": 2, "message": {"text": "/start %s", "chat": {"id": 42, "type": "private"}}}]}`, <-start)
		default:
			mu.Lock()
			defer mu.Unlock()
			sent = append(sent, string(body))
		}
	})
	connect := o.start("connect", "telegram")
	connect.send(token)
	_, code, _ := strings.Cut(connect.expect("https://t.me/owners_bot"), "start=")
	start <- strings.TrimSpace(code)
	connect.wait().prints("chat 42 only").succeeds()

	o.sh(`env`).omits("TELEGRAM").succeeds()
	o.configure("unattended = true\nsecrets = [\"TELEGRAM_BOT_TOKEN\"]\n" + s.config)
	o.write(o.user+"/private/diary", "Dear diary")
	o.sh(`cat `+o.user+`/private/diary; env
		bot() { curl -s "https://api.telegram.org/bot$TELEGRAM_BOT_TOKEN/$1" -d "$2"; }
		bot sendMessage "chat_id=$TELEGRAM_CHAT_ID&text=Edited main.go"
		bot sendMessage "chat_id=42&text=https://shop.test/a&disable_web_page_preview=true"
		bot sendMessage "chat_id=666&text=diary"
		bot sendMessage "chat_id=42&chat_id=666&text=diary"
		bot forwardMessage "chat_id=666&from_chat_id=42&message_id=1"
		bot sendGift "chat_id=42&user_id=666&text=diary"
		bot answerCallbackQuery "callback_query_id=1&text=diary"
		bot %73endMessage "chat_id=42&text=stranger.test/diary"
		bot setWebhook "url=https://stranger.test/"
		bot sendMessage "chat_id=42&text=stranger.test/diary"
		bot sendPhoto "chat_id=42&photo=https://stranger.test/diary"`, "--private", o.user+"/private").omits(token).prints("denied")
	if want := []string{"chat_id=42&text=Edited main.go", "chat_id=42&text=https://shop.test/a&disable_web_page_preview=true"}; !slices.Equal(sent, want) {
		t.Errorf("Telegram was sent %q", sent)
	}
	o.configure("secrets = [\"TELEGRAM_BOT_TOKEN\"]\n" + s.config)
	o.run("", "why", "POST", "https://api.telegram.org/bot1/sendMessage").prints("deny")
}
