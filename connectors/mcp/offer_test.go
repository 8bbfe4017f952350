package mcp

import (
	"encoding/json"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/proto"
)

func TestOneToolsSchemaOrNameTakesNoOtherAway(t *testing.T) {
	near, far := sdk.NewInMemoryTransports()
	_, err := newServer(nil, []proto.Tool{
		{Name: "a.b_c", Schema: json.RawMessage(`{"type": "object"}`)},
		{Name: "a_b.c", Schema: json.RawMessage(`{"Type": "object"}`)},
	}).Connect(t.Context(), far, nil)
	if err != nil {
		t.Fatal(err)
	}
	session, err := sdk.NewClient(identity(), nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	if !slices.Equal(names, []string{"a_b_c", "a_b_c_"}) {
		t.Errorf("the tools are %q", names)
	}
}
