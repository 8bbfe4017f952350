package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/proto"
)

// Seen is an action from a task's log.
type Seen struct {
	Action  Action
	Tainted bool
}

// maxExactPaths is how many fetches from one host get a rule each. More share
// one for their common folder. Writes always get their own.
const maxExactPaths = 8

// Suggest writes the narrowest rules that allow the actions, as TOML. The caller
// leaves out those that were refused. Actions that need no rule are passed over,
// and those that no rule can cover are counted in a comment.
func Suggest(seen []Seen) string {
	// Rules that differ only in their paths are drafted together.
	paths, tainted, skipped := map[draft][]string{}, map[draft]bool{}, 0
	for _, s := range seen {
		a := &s.Action
		if a.Ambient || !a.Class.AtLeast(proto.Fetch) {
			continue
		}
		d, path, ok := draftFor(a)
		if !ok {
			skipped++
			continue
		}
		d.tainted = s.Tainted
		paths[d] = append(paths[d], path)
		tainted[d.at(path)] = s.Tainted
	}
	var rules []string
	for d := range paths {
		wider := d
		wider.tainted = true
		for _, path := range d.narrow(paths[d]) {
			if d.tainted || !tainted[wider.at(path)] {
				rules = append(rules, d.at(path).String())
			}
		}
	}
	slices.Sort(rules)
	if skipped > 0 {
		rules = append(rules, fmt.Sprintf("# Left out, since no narrow rule can allow them: %d actions.\n", skipped))
	}
	return strings.Join(rules, "\n")
}

// draft is a rule on its way to being text. Its fields are TOML already.
type draft struct {
	host, tool, methods, path, content string
	fetch, tainted                     bool
}

func (d draft) at(path string) draft {
	d.path = path
	return d
}

func draftFor(a *Action) (d draft, path string, ok bool) {
	if a.Class == proto.Purchase || a.Risky || a.Forbidden != "" || a.Host == AnySite || !plain(a.Tool) || !plain(a.Host) || a.Host+a.Tool == "" {
		return d, "", false
	}
	if a.Host == "" {
		return draft{tool: a.Tool}, "", true
	}
	host := HostPattern{Name: a.Host, Port: a.Port}
	if webPort(a.Port) && a.Protocol != TCP {
		host.Port = 0
	}
	d = draft{host: host.String(), fetch: a.Class == proto.Fetch}
	switch a.Protocol {
	case TCP:
		return d, "", true
	case Browser:
		d.tool = "browser.*"
		return d, "", true
	}
	methods := []string{a.Method}
	switch {
	case d.fetch && a.Method == "POST":
		methods[0] = "GET"
	case a.implied() != "":
		methods = append(methods, a.implied())
	}
	d.methods = list(methods)
	d.content, ok = contentOf(a)
	// An agent chose the path, so it must not be able to make a wildcard of it.
	read := readPath(a.Path)
	known := !slices.ContainsFunc(methods, func(m string) bool { return !slices.Contains(Methods(), m) })
	return d, a.Path, ok && known && strings.HasPrefix(a.Path, "/") && plain(a.Path) && !read.climbs && !strings.ContainsAny(read.strict+read.loose, special)
}

func contentOf(a *Action) (text string, ok bool) {
	var names []string
	switch {
	case a.Push != nil:
		for _, ref := range a.Push.Refs {
			names = append(names, strings.TrimPrefix(ref.Name, "refs/heads/"))
		}
		text = "branches = " + list(names) + "\n"
		if slices.ContainsFunc(a.Push.Refs, func(ref Ref) bool { return ref.Force }) {
			text += "force = true\n"
		}
	case a.GraphQL != nil && len(a.GraphQL.Mutations) > 0:
		names = a.GraphQL.Mutations
		text = "mutations = " + list(names) + "\n"
	}
	return text, plain(strings.Join(names, ""))
}

const special = `*?[]{}\"`

// plain reports whether text stands for itself in a pattern and in TOML.
func plain(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(special, c) })
}

func list(texts []string) string { return `["` + strings.Join(texts, `", "`) + `"]` }

func (d draft) narrow(paths []string) []string {
	slices.Sort(paths)
	if paths = slices.Compact(paths); !d.fetch || len(paths) <= maxExactPaths {
		return paths
	}
	folder := paths[0]
	for !strings.HasPrefix(paths[len(paths)-1], folder) {
		folder = folder[:len(folder)-1]
	}
	return []string{folder[:strings.LastIndexByte(folder, '/')] + "/**"}
}

func (d draft) String() string {
	text := "[[rule]]\n"
	for _, line := range [][2]string{{`host = "%s"`, d.host}, {`tool = "%s"`, d.tool}, {`methods = %s`, d.methods}, {`path = "%s"`, d.path}} {
		if line[1] != "" {
			text += fmt.Sprintf(line[0], line[1]) + "\n"
		}
	}
	text += d.content + "then = \"allow\"\n"
	if d.tainted {
		text += "tainted = true\n"
	}
	return text
}
