package cell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/internal/paths"
)

// toolchains are the caller's programs outside the system folders.
type toolchains struct {
	folders []string // shown read-only
	path    []string
	env     []string
}

// A manager keeps programs in a home folder, away from its entry on PATH.
type manager struct {
	onPath   string // below the home folder, as are the others
	folders  string // what its programs need; never where it keeps credentials
	variable string // tells it where its first folder is, now that HOME differs
}

func managers() []manager {
	return []manager{
		{".cargo/bin", ".rustup", "RUSTUP_HOME"},
		{".pyenv/shims", ".pyenv", "PYENV_ROOT"},
		{".rbenv/shims", ".rbenv", "RBENV_ROOT"},
		{".nodenv/shims", ".nodenv", "NODENV_ROOT"},
		{".asdf/shims", ".asdf", "ASDF_DATA_DIR"},
		{".volta/bin", ".volta", "VOLTA_HOME"},
		{".bun/bin", ".bun/install/global", ""},
		{".local/share/mise/shims", ".local/share/mise", "MISE_DATA_DIR"},
		{".local/bin", ".local/lib .local/share/claude/versions .local/share/pipx/venvs .local/pipx/venvs .local/share/uv/tools .local/share/uv/python", ""},
	}
}

// prefixMarks tell an installation, whose bin needs its neighbours, from a
// project or a home that merely has a bin: Node, Python, conda, Go, Java, Ruby, Homebrew.
const prefixMarks = "lib/node_modules include/node pyvenv.cfg conda-meta pkg/tool lib/modules lib/ruby Cellar"

// findToolchains goes through the caller's PATH. A sub-task's caller is not
// the owner, so it gets its parent's toolchains.
func (p *plan) findToolchains() {
	if parent := p.spec.Parent; parent != nil {
		p.tools = parent.plan.tools
	} else if p.spec.Rootfs == "" {
		for _, dir := range filepath.SplitList(lookup(p.spec.CallerEnv, "PATH")) {
			p.addPathEntry(filepath.Clean(dir))
		}
	}
	slices.SortFunc(p.tools.folders, comparePaths)
	var shown []string
	for _, dir := range p.tools.folders {
		if !paths.WithinAny(dir, shown) {
			shown = append(shown, dir)
			if g, granted := p.grantOf(dir); !granted || p.holdsHome(g.Path) {
				p.add(mount{Kind: mountTree, Path: dir})
			}
		}
	}
	p.tools.folders = shown
}

func (p *plan) addPathEntry(dir string) {
	if !filepath.IsAbs(dir) || slices.Contains(p.tools.path, dir) {
		return
	}
	if g, granted := p.grantOf(dir); granted && !p.holdsHome(g.Path) ||
		paths.WithinAny(dir, p.host.prepared.System) || p.host.prepared.Links[dir] != "" {
		p.tools.path = append(p.tools.path, dir)
		return
	}
	r, err := resolve(dir)
	if err != nil || !slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(r.real)) || !p.addToolFolder(r) {
		return
	}
	p.tools.path = append(p.tools.path, r.real)
	for _, m := range managers() {
		if home, ok := strings.CutSuffix(dir, "/"+m.onPath); ok {
			p.addManager(m, home)
			return
		}
	}
	prefix := filepath.Dir(r.real)
	for mark := range strings.FieldsSeq(prefixMarks) {
		if _, err := os.Lstat(filepath.Join(prefix, mark)); err == nil {
			p.addToolFolder(route{real: prefix})
			return
		}
	}
}

func (p *plan) addManager(m manager, home string) {
	for folder := range strings.FieldsSeq(m.folders) {
		r, err := resolve(filepath.Join(home, folder))
		if err == nil && p.addToolFolder(r) && m.variable != "" {
			p.tools.env = append(p.tools.env, m.variable+"="+r.real)
		}
	}
}

func (p *plan) addToolFolder(r route) bool {
	if isReserved(r.real) || p.host.forbids(r.real) || slices.ContainsFunc(r.links, p.writes) || p.holdsHome(r.real) {
		return false
	}
	if !paths.WithinAny(r.real, p.host.prepared.System) {
		p.tools.folders = append(p.tools.folders, r.real)
	}
	return true
}
