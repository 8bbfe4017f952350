package authd

import (
	"os"
	"testing"

	"github.com/gatehouse/gatehouse/internal/secret"
)

func TestMain(m *testing.M) { Main(); os.Exit(m.Run()) }

func TestRoundTrip(t *testing.T) {
	c, err := Start(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Put(Credential{Name: "A", Hosts: []string{"a.test"}}, secret.New("x")); err != nil {
		t.Fatal(err)
	}
	if v, err := c.Reveal(t.Context(), "A"); err != nil || v.Reveal() != "x" {
		t.Fatal(err)
	}
}
