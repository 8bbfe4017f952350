package inspect

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
)

func git(t testing.TB, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Owner", "-c", "user.email=owner@mail.test"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

func pushOf(from, to, pack string) *Request {
	command := from + " " + to + " refs/heads/main\x00report-status"
	return &Request{
		Method: "POST", Path: "/r/git-receive-pack", Header: http.Header{"Content-Type": {"application/x-git-receive-pack-request"}},
		Body: fmt.Appendf(nil, "%04x%s0000%s", len(command)+4, command, pack),
	}
}

// Git itself says which pushes in a random history are fast-forwards.
func TestForceAgreesWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for format, deltas := range map[string]string{"sha1": "--delta-base-offset", "sha256": "--no-delta-base-offset"} {
		dir := t.TempDir()
		git(t, dir, "", "init", "--object-format="+format)
		tree := strings.TrimSpace(git(t, dir, "", "mktree"))
		var commits []string
		for i := range 25 {
			args := []string{"commit-tree", tree}
			for range min(i, 1+random.IntN(2)) {
				args = append(args, "-p", commits[max(0, i-1-random.IntN(5))])
			}
			// A message that names a parent must not make it one.
			message := fmt.Sprint(i, strings.Repeat(" much the same", 50), "\nparent ", strings.Join(commits, "\nparent "))
			commits = append(commits, strings.TrimSpace(git(t, dir, message, args...)))
		}
		counts := map[bool]int{}
		for range 25 {
			from, to := commits[random.IntN(15)], commits[10+random.IntN(15)]
			pack := git(t, dir, to+"\n^"+from+"\n", "pack-objects", "--stdout", "--revs", deltas)
			forced := !strings.Contains(git(t, dir, "", "rev-list", to), from)
			if counts[forced]++; Read(pushOf(from, to, pack)).Action.Push.Refs[0].Force != forced {
				t.Errorf("%s to %s: git says that force is %t", from, to, forced)
			}
		}
		if len(counts) != 2 {
			t.Errorf("the pushes were all of a kind: %v", counts)
		}
	}
}

func FuzzRead(f *testing.F) {
	paths := []string{"/graphql", "/r/git-receive-pack", "/r/git-upload-pack", "/v1/messages", "/other"}
	types := []string{"application/json", "application/x-git-receive-pack-request", "application/x-git-upload-pack-request", "", "multipart/form-data; boundary=B"}
	dir := f.TempDir()
	git(f, dir, "", "init")
	var commits []string
	for i := range 3 {
		git(f, dir, "", "commit", "--allow-empty", "-m", fmt.Sprint(i, strings.Repeat(" much the same", 50)))
		commits = append(commits, strings.TrimSpace(git(f, dir, "", "rev-parse", "HEAD")))
	}
	for i, body := range []string{
		`[{"query": "mutation { a ...F } fragment F on M { b }", "variables": {"a": [1]}}]`,
		string(pushOf(commits[0], commits[2], git(f, dir, "HEAD\n", "pack-objects", "--stdout", "--revs", "--delta-base-offset", "--compression=0")).Body),
		"0011command=fetch0001",
		`{"model": "m", "tools": [{"type": "web_fetch", "allowed_domains": ["a"]}], "source": {"type": "url", "url": "u"}}`,
		"--B\r\nContent-Disposition: form-data; name=\"a[0][b]\"\r\n\r\nvalue\r\n--B--\r\n",
	} {
		f.Add(uint8(i), uint8(i), "a=b;c=%41", []byte(body))
	}
	f.Fuzz(func(t *testing.T, path, media uint8, query string, body []byte) {
		original := bytes.Clone(body)
		r := Read(&Request{Method: "POST", Path: paths[path%5], Query: query, Header: http.Header{"Content-Type": {types[media%5]}}, Body: body})
		if r.Action.Class == proto.Fetch && (r.Action.Opaque || path%5 > 2) || !bytes.Equal(body, original) {
			t.Errorf("got %+v", r.Action)
		}
		for field := range r.Fields(3) {
			source := body
			if field.Where == InQuery {
				source = []byte(query)
			}
			if field.Value(); !field.Doubtful && !bytes.Equal(source[field.Start:field.End], field.raw) {
				t.Errorf("%s is not at %d to %d", field.Name, field.Start, field.End)
			}
		}
	})
}
