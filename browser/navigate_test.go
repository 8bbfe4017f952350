package browser

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/gatehouse/gatehouse/proto"
)

func TestNavigation(t *testing.T) {
	r := newRig(t)
	r.handle("site.test/hop", http.RedirectHandler("https://denied.test/", http.StatusFound))
	r.serve("frame.test/", `<a href="https://denied.test/" target="_top">Go</a>`)

	for cause, html := range map[string]string{
		"link":     `<a href="https://denied.test/">Go</a>`,
		"redirect": `<a href="/hop">Go</a>`,
		"script":   `<button onclick="location = 'https://denied.test/'">Go</button>`,
		"form":     `<form method="post" action="https://denied.test/"><button>Go</button></form>`,
		"pop-up":   `<button onclick="window.open('https://denied.test/')">Go</button>`,
		"new tab":  `<a href="https://denied.test/" target="_blank">Go</a>`,
		"frame":    `<iframe src="https://frame.test/"></iframe>`,
		"prefetch": `<script type="speculationrules">{"prefetch": [{"urls": ["https://denied.test/"]}], "prerender": [{"urls": ["https://denied.test/"]}]}</script>
			<a href="https://denied.test/">Go</a>`,
	} {
		r.run("a denied site by "+cause, func(t *testing.T) {
			here := r.show(html).URL
			if got := r.fails("owner said no", "browser.click", "ref", r.ref("Go")); got.status != proto.Denied {
				t.Errorf("the status is %s", got.status)
			}
			if now := r.ok("browser.snapshot").URL; now != here {
				t.Errorf("the browser is at %s, not %s", now, here)
			}
			r.lacks(r.requested(), "denied.test")
		})
	}

	r.run("the owner is shown all of a long address", func(*testing.T) {
		address := "https://site.test/?q=" + strings.Repeat("a", 400) + "end"
		r.ok("browser.open", "url", address)
		r.has(fmt.Sprint(r.proposed("Open").Details), address)
	})

	r.run("a denied site by address", func(*testing.T) {
		r.fails("owner said no", "browser.open", "url", "https://denied.test/")
		r.fails("owner said no", "browser.open", "url", "https://site.test/hop")
		r.lacks(r.requested(), "denied.test")
	})

	r.run("only the web", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "private.txt")
		if err := os.WriteFile(file, []byte("contents"), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, address := range []string{"file://" + file, "chrome://version", "view-source:https://site.test/", "data:text/html,contents"} {
			r.fails("only web pages", "browser.open", "url", address)
			here := r.show(`<a href="` + address + `">Go</a>`).URL
			r.call("browser.click", "ref", r.ref("Go"))
			if now := r.ok("browser.snapshot"); now.URL != here {
				t.Errorf("a link led to %s", now.URL)
			}
		}
		for _, address := range []string{"javascript:alert(1)", " JavaScript:1", "site.test", "", "https://", "about:blank"} {
			r.fails("only web pages", "browser.open", "url", address)
		}
	})

	r.run("pop-ups are followed", func(*testing.T) {
		r.serve("popup.test/", `<h1>Pop-up</h1><button onclick="window.close()">Leave</button>`)
		r.show(`<h1>Opener</h1><button onclick="window.open('https://popup.test/')">Window</button><a href="https://popup.test/" target="_blank">Tab</a>`)
		r.has(r.click("Window").Tree, "# Pop-up")
		r.has(r.proposed("Open").URL, "https://popup.test/")
		r.has(r.click("Leave").Tree, "# Opener")
		r.has(r.click("Tab").Tree, "# Pop-up")
		r.has(r.ok("browser.back").Tree, "# Opener")
	})

	r.run("a page that moves on by itself", func(*testing.T) {
		r.has(r.show(`<script>location = "https://next.test/"</script>`).Tree, "Elsewhere")
		r.has(r.proposed("Open").URL, "https://next.test/")
	})

	r.run("downloads and permissions are denied", func(*testing.T) {
		r.handle("site.test/file", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", "attachment; filename=saved.bin")
			_, _ = w.Write([]byte{0})
		}))
		r.fails("browser.download", "browser.open", "url", "https://site.test/file")
		r.show(`<button onclick="navigator.geolocation.getCurrentPosition(() => {}, (e) => this.after('Error ' + e.code))">Locate</button>`)
		r.click("Locate")
		r.ok("browser.wait", "text", "Error 1", "seconds", longestWait)
	})

	r.run("a crashed tab", func(*testing.T) {
		r.show("<h1>Before</h1>")
		tab := r.session.tab()
		r.session.turn.Lock()
		_ = r.session.step(tab.ctx, crash) // it ends with the crash
		r.session.turn.Unlock()
		r.fails("browser.open", "browser.snapshot")
		r.has(r.show("<h1>After</h1>").Tree, "After")
	})

	r.run("a hung tab", func(*testing.T) {
		r.show(`<button onclick="for (;;);">Spin</button>`)
		ref := r.ref("Spin")
		r.hangAfter(time.Second)
		r.fails("stopped responding", "browser.click", "ref", ref)
		r.hangAfter(newSession().hungAfter)
		r.has(r.show("<h1>After</h1>").Tree, "After")
	})

	r.run("the sandbox is on, and there is no port", func(t *testing.T) {
		command, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", r.session.chromium.Process().Pid))
		if err != nil {
			t.Fatal(err)
		}
		r.has(string(command), "--remote-debugging-pipe")
		r.lacks(string(command), "no-sandbox", "remote-debugging-port")
	})

	r.run("a browser that was killed", func(t *testing.T) {
		if err := r.session.chromium.Process().Kill(); err != nil {
			t.Fatal(err)
		}
		r.fails("browser.open", "browser.snapshot")
		r.has(r.show("<h1>Again</h1>").Tree, "Again")
	})
}

func crash(ctx context.Context, t *tab) error { return send(ctx, t, page.Crash, cdp.Empty{}) }

func TestFind(t *testing.T) {
	if _, err := Find(filepath.Join(t.TempDir(), "none")); err == nil || !strings.Contains(err.Error(), "correct that path") {
		t.Errorf("a wrong path gave %v", err)
	}
	if path, err := Find(""); err != nil || !filepath.IsAbs(path) {
		t.Errorf("got %q, %v", path, err)
	}
}
