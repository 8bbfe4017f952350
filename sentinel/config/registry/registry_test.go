package registry

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func machine(t *testing.T, files map[string]string) *Finder {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return NewFinder(root, filepath.Join(root, "home"))
}

func hosts(f *Finder) string {
	var names []string
	for _, r := range f.Find(func(string) {}) {
		names = append(names, r.Host.String())
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestSettingsGiveHostsAndNothingElse(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{"home/.npmrc", "\uFEFFregistry = \"https://A.test/hush/\" ; https://no.test\r\n@me:registry=http://b.test:4873/@me\n//no.test/:_authToken=hush\n" +
			"proxy=http://no.test\n#registry=https://no.test\n", "a.test b.test:4873"},
		{"etc/npmrc", "registry=https://me:hush@a.test:443/\n", "a.test"},
		{"home/.npmrc", "registry=https://${HOST}/\n@a:registry=https://*/\n@b:registry=https://*.a.test/\n@c:registry=https://a.test:0/\n", ""},
		{"home/.npmrc", "registry=https://hush/hush@a.test/\n@a:registry=https://hush:123#x@a.test/\n@b:registry=https://hush?x@a.test\n", ""},
		{"home/.config/pip/pip.conf", "[global]\nindex-url = https://me:hush@a.test/simple\nextra_index_url =\n    https://b.test/simple\n\thttps://c.test\n" +
			"proxy =\n  https://no.test\n[install]\n  find-links: /wheels https://d.test/\n", "a.test b.test c.test d.test"},
		{"etc/pip.conf", "[global]\nindex-url = http://localhost:3141/root\n", "127.0.0.1:3141"},
		{"home/.config/go/env", "GOPROXY=https://me:hush@a.test|b.test/go,file:///cache,direct\nGOSUMDB=c.test+abc/d\nGOPRIVATE=no.test\n", "a.test b.test c.test"},
		{"home/.config/go/env", "GOPROXY=off\nGOSUMDB=no.test+abc https://a.test/sums\n", "a.test"},
		{"etc/apt/sources.list", "deb http://a.test/debian stable main\n# deb http://no.test x\ndeb-src [ arch=amd64 signed-by=/k ] https://b.test/ ./\ndeb [x]\ndeb [\ndeb cdrom:[x]/ y\n", "a.test b.test"},
		{"etc/apt/sources.list.d/a.sources", "Types: deb\nURIs: http://a.test/x\n http://b.test\n\nURIs: http://no.test\nEnabled: no\n", "a.test b.test"},
		{"etc/apt/sources.list.d/a.list.save", "deb http://no.test x y\n", ""},
		{"home/project/.npmrc", "registry=https://no.test\n", ""},
	} {
		if got := hosts(machine(t, map[string]string{c.path: c.text})); got != c.want {
			t.Errorf("%s with %q gave %q, want %q", c.path, c.text, got, c.want)
		}
	}
}

func TestMirrorLists(t *testing.T) {
	f := machine(t, map[string]string{
		"etc/apt/sources.list.d/a.sources": "URIs: mirror+file:///etc/apt/mirrors/a.list mirror+file:/etc/../home/list\n",
		"etc/apt/mirrors/a.list":           "https://a.test/debian\tpriority:1\n# https://no.test\n",
		"home/list":                        "https://no.test\n",
	})
	if got := hosts(f); got != "a.test" {
		t.Errorf("got %q", got)
	}
}

func TestToolsAreAskedOnceAndInheritNothing(t *testing.T) {
	t.Setenv("CALLER", "no")
	f := machine(t, map[string]string{
		"usr/bin/npm":         "#!/bin/sh\necho x >> \"$0.runs\"\n[ \"$PWD\" = / ] && echo https://a$CALLER.test/\n",
		"usr/bin/python3":     "#!/bin/sh\necho https://no.test; exit 1\n",
		"usr/local/go/bin/go": "#!/bin/sh\necho https://b.test,direct; echo c.test\n",
	})
	for range 2 {
		if got := hosts(f); got != "a.test b.test c.test" {
			t.Errorf("got %q", got)
		}
	}
	if runs, _ := os.ReadFile(filepath.Join(f.root, "usr/bin/npm.runs")); string(runs) != "x\n" {
		t.Errorf("npm's runs: %q", runs)
	}
}

func TestInstalledToolsAnswer(t *testing.T) {
	found := askTools("/")
	for manager, sign := range map[string]string{NPM: "/usr/bin/npm", Go: "/usr/local/go/bin/go", Pip: "/usr/share/python-wheels"} {
		if _, err := os.Stat(sign); err == nil && !slices.ContainsFunc(found, func(r Registry) bool { return r.Manager == manager }) {
			t.Errorf("%s is installed, and named no registry", manager)
		}
	}
}
