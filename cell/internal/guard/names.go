// Package guard knows which files in a granted folder a cell must not read,
// and which it must not write because the host would run them by itself.
//
// Those that exist when a cell starts are covered with mounts. One that does
// not exist cannot be covered without leaving a placeholder in the owner's
// tree, so a Sweep finds it once it has been made, and renames it.
package guard

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/survey"
)

// runsByItself reports whether a shell, an editor, an agent or a manager of
// git hooks acts on a file or folder of this name without being told to.
func runsByItself(name string) bool {
	switch name {
	case ".envrc", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml",
		".vscode", ".idea", ".zed", ".helix", ".devcontainer", ".devcontainer.json", ".exrc", ".nvim.lua", ".nvimrc", ".lazy.lua", ".dir-locals.el",
		".claude", ".codex", ".cursor", ".gemini", ".windsurf", ".opencode", "opencode.json", ".mcp.json", ".aider.conf.yml",
		".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml",
		".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zshenv", ".zprofile", ".gitconfig":
		return true
	}
	return false
}

// steersGit reports whether an entry of a git folder can make git run a program.
func steersGit(name string) bool {
	return name == "config" || name == "config.worktree" || name == "hooks" || name == "commondir"
}

func marksGitFolder(name string) bool { return name == "objects" || name == "refs" || name == "HEAD" }

// isGitFolder goes by content, as git does: a git folder can have any name.
func isGitFolder(name string, has func(string) bool) bool {
	return name == ".git" || has("objects") && has("refs") || has("HEAD") && has("commondir")
}

func marksBrokerHome(name string) bool { return name == "broker.lock" || name == "audit.head" }

// isBrokerHome recognises the folder of another Gatehouse, with its vault and its policy.
func isBrokerHome(has func(string) bool) bool { return has("broker.lock") && has("audit.head") }

// inPackages reports whether a path lies in installed packages. Many ship
// their authors' editor settings, and nobody opens them as a project.
func inPackages(dir string) bool {
	return strings.Contains(dir+"/", "/node_modules/") || strings.Contains(dir+"/", "/site-packages/")
}

// HostRuns reports whether the host would act by itself on a file at an
// absolute path. exists tells whether there is anything at another.
func HostRuns(file string, exists func(path string) bool) bool {
	if path.Base(file) == ".git" {
		return true
	}
	for ; file != "/"; file = path.Dir(file) {
		dir, name := path.Dir(file), path.Base(file)
		if runsByItself(name) && !inPackages(dir) {
			return true
		}
		if steersGit(name) && isGitFolder(path.Base(dir), func(name string) bool { return exists(dir + "/" + name) }) {
			return true
		}
	}
	return false
}

// secrecy says how a default pattern hides an entry.
type secrecy int

const (
	public secrecy = iota
	secret
	secretIfMarked // only if the content shows a credential: most .pem files are certificates
)

func secrecyOf(name string, kind uint8) secrecy {
	switch name {
	case ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store":
		return secret
	}
	if kind == unix.DT_DIR {
		return public // such as a virtual environment called .env
	}
	switch name {
	case ".env", ".netrc", ".git-credentials", ".pgpass", ".pypirc", "master.key", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519":
		return secret
	case ".npmrc":
		return secretIfMarked
	}
	switch extension := path.Ext(name); {
	case extension == ".p12", extension == ".pfx", extension == ".kdbx":
		return secret
	case extension == ".pem", extension == ".key":
		return secretIfMarked
	case strings.HasPrefix(name, ".env.") && !slices.Contains([]string{".example", ".sample", ".template", ".dist"}, extension):
		return secret
	}
	return public
}

func showsCredential(content []byte) bool {
	return bytes.Contains(content, []byte("PRIVATE KEY")) || bytes.Contains(content, []byte("_auth")) ||
		bytes.Contains(content, []byte("_password"))
}

// Notable reports whether a name can matter to a guard, whatever its patterns.
func Notable(name string, kind uint8) bool {
	return strings.HasPrefix(name, ".") || kind == unix.DT_SOCK ||
		runsByItself(name) || steersGit(name) || marksGitFolder(name) || marksBrokerHome(name) || secrecyOf(name, kind) != public
}

// hostRuns is HostRuns for one entry of a surveyed folder.
func hostRuns(dir string, f *survey.Folder, e survey.Entry) bool {
	switch {
	case e.Name == ".git":
		return e.Type != unix.DT_DIR
	case steersGit(e.Name):
		return isGitFolder(path.Base(dir), f.Has)
	}
	return runsByItself(e.Name) && !inPackages(dir)
}
