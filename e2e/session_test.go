package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
)

// session is a task that makes the calls that it is fed, each in the background.
type session struct {
	*process
	o *owner
}

func (o *owner) session() session {
	s := session{o.startSh(`while read -r tool args; do (printf %s "$args" | gatehouse call "$tool" -) & done; wait`), o}
	o.t.Cleanup(func() { _ = s.in.Close() })
	return s
}

func (s session) reply() (reply proto.Reply) {
	s.o.t.Helper()
	must(s.o.t, json.Unmarshal([]byte(s.expect(`"status"`)), &reply))
	return reply
}

// ends checks the next reply's status, and that it holds each of the texts.
func (s session) ends(status proto.Status, texts ...string) string {
	s.o.t.Helper()
	line := s.expect(`"status"`)
	for _, text := range append(texts, `{"status":"`+string(status)) {
		if !strings.Contains(line, text) {
			s.o.t.Fatalf("%s is missing from %.2000s", text, line)
		}
	}
	return line
}

func (s session) call(tool, args string) session {
	s.send(tool + " " + strings.Join(strings.Fields(args), " "))
	return s
}

// approved has the owner say yes, after seeing each of the texts.
func (s session) approved(class, summary string, texts ...string) session {
	s.o.t.Helper()
	a := s.o.asked(class, summary)
	var shown strings.Builder
	for _, detail := range a.Details {
		shown.WriteString(detail.Label + ": " + detail.Value + "\n")
	}
	for _, text := range texts {
		if !strings.Contains(shown.String(), text) {
			s.o.t.Errorf("the owner was not shown %q in\n%.2000s", text, &shown)
		}
	}
	s.o.approve(a)
	return s
}

func resultOf[Result any](s session) (result Result) {
	s.o.t.Helper()
	reply := s.reply()
	if reply.Status != proto.OK {
		s.o.t.Fatalf("%s: %s %s", reply.Status, reply.Message, reply.Result)
	}
	must(s.o.t, json.Unmarshal(reply.Result, &result))
	return result
}

// building keeps one test from replacing a plugin that another has begun to read.
var building sync.Mutex

// buildPlugin builds a package of this repository, once.
func buildPlugin(t testing.TB, path string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	program := filepath.Join(filepath.Dir(gatehouse), "plugin-"+filepath.Base(path))
	if _, err := os.Stat(program); err != nil {
		build := exec.Command("go", "build", "-o", program, "../"+path)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return program
}

// inRepo gives a file's absolute path. A missing one is an npm package.
func inRepo(t testing.TB, path string) string {
	t.Helper()
	path, err := filepath.Abs("../" + path)
	if _, missing := os.Stat(path); err != nil || missing != nil {
		t.Fatalf("%s is missing; run examples/connectors/prepare", path)
	}
	return path
}
