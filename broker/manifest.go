package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/config"
)

const (
	maxPluginTools  = 500
	maxToolRequests = 100
	// maxManifest leaves room for the others' tools in the one reply of tools.list.
	maxManifest = 1 << 20
)

func pluginClass(class proto.Class) bool { return class.Valid() && class != proto.Purchase }

func plainName(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// checkManifest says what is wrong with a plugin's manifest, to its author.
func (s *shelf) checkManifest(m proto.Manifest) error {
	switch encoded, _ := proto.Marshal(m); { // it was decoded from JSON
	case len(encoded) > maxManifest:
		return errors.New("the connector's manifest is larger than 1 MiB; shorten its descriptions and schemas")
	case !plainName(m.Name):
		return fmt.Errorf("%.80q cannot name a connector; use small letters, digits, - and _", m.Name)
	case slices.ContainsFunc(s.tools.builtIn, func(t tool) bool { return strings.HasPrefix(t.Name, m.Name+".") }):
		return fmt.Errorf("the name %s is that of Gatehouse's own tools; choose another", m.Name)
	case len(m.Tools) == 0 || len(m.Tools) > maxPluginTools:
		return fmt.Errorf("the connector offers %d tools; give it 1 to %d", len(m.Tools), maxPluginTools)
	}
	for _, name := range m.Credentials {
		if canonical, err := config.SecretName(name); err != nil || canonical != name || strings.Contains(name, ":") {
			return fmt.Errorf("the connector asks for the credential %.80q; name one like GITHUB_TOKEN", name)
		}
	}
	for i, tool := range m.Tools {
		if slices.ContainsFunc(m.Tools[:i], func(other proto.Tool) bool { return other.Name == tool.Name }) {
			return fmt.Errorf("two tools are named %.80q; rename one", tool.Name)
		}
		if problem := toolProblem(m.Name, tool); problem != "" {
			return fmt.Errorf("the tool %.80q cannot be added: %s", tool.Name, problem)
		}
	}
	return nil
}

func toolProblem(connector string, tool proto.Tool) string {
	var schema struct{ Type string }
	switch name, own := strings.CutPrefix(tool.Name, connector+"."); {
	case !own || !plainName(name):
		return "name it like " + connector + ".list_items"
	case !pluginClass(tool.Class):
		return "give it the class local, read, fetch or write"
	case json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object":
		return `give it a schema with "type": "object"`
	case tool.Lookups != "" && (tool.Class != proto.Write || tool.Lookups != proto.Read && tool.Lookups != proto.Fetch):
		return "only a write has lookups, and they are read or fetch"
	case tool.Effect != "":
		return "only the mail tools have an effect; leave it out"
	case len(tool.Requests) > maxToolRequests:
		return fmt.Sprintf("list at most %d requests", maxToolRequests)
	}
	for _, entry := range tool.Requests {
		if _, err := sentinel.RequestRule(entry); err != nil {
			return err.Error()
		}
	}
	return ""
}
