package broker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/proto"
)

func TestABadManifestIsRefusedWithANextStep(t *testing.T) {
	s := &shelf{tools: newToolbox()}
	for want, change := range map[string]func(*proto.Manifest, *proto.Tool){
		"<nil>":              func(*proto.Manifest, *proto.Tool) {},
		"small letters":      func(m *proto.Manifest, _ *proto.Tool) { m.Name = "../notes" },
		"Gatehouse's own":    func(m *proto.Manifest, _ *proto.Tool) { m.Name = "checkout" },
		"like GITHUB_TOKEN":  func(m *proto.Manifest, _ *proto.Tool) { m.Credentials = []string{"calendar:owner@mail.test"} },
		"than 1 MiB":         func(_ *proto.Manifest, tool *proto.Tool) { tool.Description = strings.Repeat("a", maxManifest) },
		"two tools":          func(m *proto.Manifest, tool *proto.Tool) { m.Tools = append(m.Tools, *tool) },
		"like notes.":        func(_ *proto.Manifest, tool *proto.Tool) { tool.Name = "mail.send" },
		"fetch or write":     func(_ *proto.Manifest, tool *proto.Tool) { tool.Class = proto.Purchase },
		"a schema":           func(_ *proto.Manifest, tool *proto.Tool) { tool.Schema = json.RawMessage(`true`) },
		"only a write":       func(_ *proto.Manifest, tool *proto.Tool) { tool.Lookups = proto.Local },
		"only the mail":      func(_ *proto.Manifest, tool *proto.Tool) { tool.Effect = proto.Send },
		`"GET https://*/**"`: func(_ *proto.Manifest, tool *proto.Tool) { tool.Requests = []string{"GET https://*/**"} },
		"HTTPS address":      func(_ *proto.Manifest, tool *proto.Tool) { tool.Requests = []string{"GET http://notes.test/"} },
	} {
		m := proto.Manifest{Name: "notes", Tools: []proto.Tool{
			{Name: "notes.list", Class: proto.Read, Schema: json.RawMessage(`{"type": "object"}`), Requests: []string{"GET https://notes.test/*"}}}}
		change(&m, &m.Tools[0])
		if got := fmt.Sprint(s.checkManifest(m)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
