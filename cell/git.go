package cell

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/cell/internal/gitconfig"
	"github.com/gatehouse/gatehouse/cell/internal/guard"
)

const (
	gitSettings = "/etc/gitconfig"
	gitIgnores  = "/etc/gitignore"
)

// A linkedRepository belongs to a granted worktree or submodule.
type linkedRepository struct {
	gitFolder  string
	repository string // what was granted for it, if anything had to be
	writable   bool
}

// linkedRepositories grants the git folders of granted worktrees and submodules,
// which lie outside them. An earlier task may have written the .git file, so it
// counts only if the git folder names the granted one in return.
func (p *plan) linkedRepositories() (linked []source) {
	for _, g := range p.grants {
		target, ok := guard.GitPointer(g.Path, guard.ReadSetting(g.Path+"/.git"))
		if !ok {
			continue
		}
		r, err := resolve(target)
		repository := repositoryOf(r.real, g.Path)
		if err != nil || repository == "" || p.host.forbids(repository) || p.holdsHome(repository) || isReserved(repository) {
			continue
		}
		if _, granted := p.grantOf(r.real); granted {
			p.linked[g.Path] = linkedRepository{gitFolder: r.real}
		} else {
			p.linked[g.Path] = linkedRepository{r.real, repository, g.Writable}
			linked = append(linked, source{Path: repository, Writable: g.Writable})
		}
	}
	return linked
}

// repositoryOf returns all that git needs for a worktree with this git folder,
// or "" if the git folder belongs to another.
func repositoryOf(gitFolder, worktree string) string {
	names := func(path, want string) bool {
		if !filepath.IsAbs(path) {
			path = gitFolder + "/" + path
		}
		r, err := resolve(path)
		return err == nil && r.real == want
	}
	back := strings.TrimSpace(string(guard.ReadSetting(gitFolder + "/gitdir")))
	if parent := filepath.Dir(gitFolder); filepath.Base(parent) == "worktrees" && names(back, worktree+"/.git") {
		return filepath.Dir(parent)
	}
	settings, _ := gitconfig.Parse(string(guard.ReadSetting(gitFolder + "/config")))
	if names(gitconfig.Get(settings, "core.worktree"), worktree) {
		return gitFolder
	}
	return ""
}

// ignore keeps git in the cell from adding the empty stand-in of a hidden file.
func (p *plan) ignore(name string) {
	if !strings.ContainsAny(name, "\r\n") {
		escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "#", `\#`, "!", `\!`, " ", `\ `)
		p.ignored = append(p.ignored, escape.Replace(name))
	}
}

// addGitSettings passes on who the owner is and what the owner's git ignores.
// The rest of those settings may hold credentials.
func (p *plan) addGitSettings() {
	if p.spec.Rootfs != "" {
		return
	}
	if parent := p.spec.Parent; parent != nil {
		p.git = parent.plan.git
	} else if home := lookup(p.spec.CallerEnv, "HOME"); filepath.IsAbs(home) {
		p.git = readOwnerGit(home, cmp.Or(lookup(p.spec.CallerEnv, "XDG_CONFIG_HOME"), home+"/.config"))
	}
	slices.Sort(p.ignored)
	for _, name := range slices.Compact(p.ignored) {
		p.git.ignores += "\n" + name + "\n"
	}
	settings := gitconfig.Format(p.git.settings)
	if p.git.ignores != "" {
		settings += "[core]\n\texcludesFile = " + gitIgnores + "\n"
		p.add(mount{Kind: mountFile, Path: gitIgnores, Data: p.git.ignores})
	}
	if settings != "" {
		p.add(mount{Kind: mountFile, Path: gitSettings, Data: settings})
	}
}

type ownerGit struct {
	settings []gitconfig.Setting
	ignores  string
}

func readOwnerGit(home, config string) ownerGit {
	var all []gitconfig.Setting
	for _, file := range []string{config + "/git/config", home + "/.gitconfig"} {
		settings, _ := gitconfig.Parse(string(guard.ReadSetting(file)))
		all = append(all, settings...)
	}
	ignores := cmp.Or(gitconfig.Get(all, "core.excludesfile"), config+"/git/ignore")
	if rest, inHome := strings.CutPrefix(ignores, "~/"); inHome {
		ignores = home + "/" + rest
	}
	wanted := []string{"user.name", "user.email", "init.defaultbranch", "core.autocrlf"}
	return ownerGit{
		settings: slices.DeleteFunc(all, func(s gitconfig.Setting) bool { return !slices.Contains(wanted, s.Key()) }),
		ignores:  string(guard.ReadSetting(ignores)),
	}
}
