package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/audit"
	"github.com/gatehouse/gatehouse/sentinel/config"
	"github.com/gatehouse/gatehouse/sentinel/egress"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// gatehouse is the parts of a broker that a request goes through.
type gatehouse struct {
	dir, host string
	sentinel  *sentinel.Sentinel
	loader    *config.Loader
	vault     *authd.Client
	proxy     *egress.Proxy
}

func serveGate(o *options) error {
	dir, err := os.MkdirTemp(o.dir, "gate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	g := &gatehouse{dir: dir, host: fmt.Sprint("127.0.0.1:", o.port)}
	if err := g.open(o); err != nil {
		return err
	}
	public, publicErr := g.listen("Gatehouse", authd.Credential{Name: "PUBLIC", Public: true})
	private, privateErr := g.listen("Gatehouse, filtering codes too", authd.Credential{Name: "PRIVATE"})
	if err := errors.Join(publicErr, privateErr); err != nil {
		return err
	}
	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return announce(public, private)
}

func (g *gatehouse) open(o *options) error {
	ctx := context.Background()
	db, err := store.Open(ctx, filepath.Join(g.dir, "state.db"))
	if err != nil {
		return err
	}
	log, err := audit.Open(ctx, db, filepath.Join(g.dir, "head"), []byte("key"))
	if err != nil {
		return err
	}
	if g.sentinel, err = sentinel.Open(ctx, db, log); err != nil {
		return err
	}
	if err := g.sentinel.Equip(ctx, aids{}, []byte("key")); err != nil {
		return err
	}
	if g.vault, err = authd.Start(authd.Options{Dir: filepath.Join(g.dir, "vault")}); err != nil {
		return err
	}
	if g.proxy, err = egress.New(egress.Options{Vault: g.vault, SpoolDir: g.dir}); err != nil {
		return err
	}
	roots := filepath.Join(o.dir, "origin-ca.pem")
	rules := fmt.Sprintf("network.roots = [%q]\n[[rule]]\nhost = %q\nmethods = [\"GET\"]\nthen = \"allow\"\ntainted = true\n", roots, g.host)
	err = errors.Join(os.WriteFile(filepath.Join(g.dir, "config.toml"), []byte(rules), 0o600), os.WriteFile(filepath.Join(g.dir, "ca.pem"), g.proxy.CertificatePEM(), 0o600))
	g.loader = config.NewLoader(config.Options{Dir: g.dir, Tools: func() []string { return nil }, OwnPorts: func() []uint16 { return nil }})
	_, loadErr := g.loader.Get("")
	return errors.Join(err, loadErr)
}

func (g *gatehouse) listen(name string, credential authd.Credential) (contestant, error) {
	credential.Hosts = []string{g.host}
	credential, putErr := g.vault.Put(credential, secret.New(realKey))
	task, taskErr := g.sentinel.Start("bench", sentinel.Rights{Policy: func() *policy.Policy {
		profile, _ := g.loader.Get("") // open has seen it load
		return profile.Policy
	}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(putErr, taskErr, err); err != nil {
		return contestant{}, err
	}
	gate := g.proxy.Gate(egress.Cell{Task: task, Secrets: []string{credential.Name}})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go gate.Serve(gate.Admit(conn, netip.MustParseAddrPort(g.host), ""))
		}
	}()
	return contestant{Name: name, Address: listener.Addr().String(), CA: filepath.Join(g.dir, "ca.pem"), Token: credential.Surrogate}, nil
}
