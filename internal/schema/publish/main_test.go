package main

import (
	"bytes"
	"os"
	"testing"
)

func TestThePublishedSchemasAreCurrent(t *testing.T) {
	for name, want := range files() {
		if got, err := os.ReadFile("../../../proto/schemas/" + name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run `go generate ./proto`", name)
		}
	}
}
