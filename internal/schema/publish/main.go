// Publish writes the JSON Schema of each message of the protocol into a folder.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gatehouse/gatehouse/internal/schema"
	"github.com/gatehouse/gatehouse/proto"
)

func main() {
	for name, content := range files() {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func files() map[string][]byte {
	all := map[string][]byte{}
	for name, s := range map[string]*jsonschema.Schema{
		"reply": schema.Of[proto.Reply](), "manifest": schema.Of[proto.Manifest](), "settings": schema.Of[proto.Settings](),
		"work": schema.Of[proto.Work](), "outcome": schema.Of[proto.Outcome](), "proposal": schema.Of[proto.Proposal](),
		"verdict": schema.Of[proto.Verdict](), "blob-put": schema.Of[proto.BlobPut](), "blob-get": schema.Of[proto.BlobGet](), "blob": schema.Of[proto.Blob](),
	} {
		s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", name
		content, _ := json.MarshalIndent(s, "", "  ") // it was derived from a type
		all[name+".json"] = append(content, '\n')
	}
	return all
}
