package main

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/internal/rig/certs"
)

const (
	smallSize    = 1 << 10
	downloadSize = 256 << 20
)

func writeCertificates(o *options) error {
	ca, err := certs.New()
	if err != nil {
		return err
	}
	leaf, err := ca.Issue("localhost")
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Leaf.Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	return errors.Join(err, os.MkdirAll(o.dir, 0o700),
		os.WriteFile(filepath.Join(o.dir, "origin.pem"), pair, 0o600), os.WriteFile(filepath.Join(o.dir, "origin-ca.pem"), ca.PEM(), 0o600))
}

func serveOrigin(o *options) error {
	path := filepath.Join(o.dir, "origin.pem")
	leaf, err := tls.LoadX509KeyPair(path, path)
	if err != nil {
		return err
	}
	config := &tls.Config{Certificates: []tls.Certificate{leaf}, NextProtos: []string{"http/1.1"}}
	if o.h2 {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", o.port))
	if err != nil {
		return err
	}
	small := `{"items": [` + strings.Repeat(`{"id": 1042, "title": "Fix the build on arm64", "state": "open"}, `, 14) + "null]}"
	small += strings.Repeat(" ", smallSize-len(small))
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block) // it cannot fail
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+realKey:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/small":
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, small) // the client checks what it gets
		default:
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
			for range downloadSize / len(block) {
				_, _ = w.Write(block)
			}
		}
	})}
	go func() { log.Fatal(server.Serve(tls.NewListener(listener, config))) }()
	return announce(contestant{Name: "direct", Address: listener.Addr().String(), CA: filepath.Join(o.dir, "origin-ca.pem"), Token: realKey})
}
