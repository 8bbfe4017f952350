package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestNeverPrinted(t *testing.T) {
	v := New("hunter2")
	holder := struct {
		Open   Value
		hidden Value
	}{v, v}
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		fmt.Fprintf(&out, verb, v)
		fmt.Fprintf(&out, verb, holder)
	}
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("text", "v", v, "holder", holder)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("json", "v", v, "holder", holder)
	if strings.Contains(out.String(), "hunter2") {
		t.Errorf("the credential was printed:\n%s", &out)
	}
	if v.Reveal() != "hunter2" {
		t.Errorf("Reveal() = %q", v.Reveal())
	}
}
