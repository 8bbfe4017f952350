package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	leafLife  = 30 * 24 * time.Hour
	maxLeaves = 1024
)

// authority signs the certificates that cells see. Its key is never stored, and
// only cells trust it, so it can outlast any clock: no cell needs a new one.
type authority struct {
	root *x509.Certificate
	key  *ecdsa.PrivateKey
	now  func() time.Time

	mu     sync.Mutex
	leaves map[string]*tls.Certificate
}

func newAuthority(now func() time.Time) (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Gatehouse"}, CommonName: "Gatehouse Sentinel " + rand.Text()[:8]},
		NotBefore: now().AddDate(-20, 0, 0), NotAfter: now().AddDate(50, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	root, err := sign(template, template, key, key)
	return &authority{root: root, key: key, now: now, leaves: map[string]*tls.Certificate{}}, err
}

func sign(template, issuer *x509.Certificate, key, issuerKey *ecdsa.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// CertificatePEM is the CA's certificate.
func (a *authority) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

// TrustedKey is the base64 SHA-256 of the CA's public key, as Chromium takes it.
func (a *authority) TrustedKey() string {
	sum := sha256.Sum256(a.root.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// certificateFor answers to whatever name the client asks for. If that is the
// wrong one, the client can then be told so in words.
func (a *authority) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name, ok := spelledHost(hello.ServerName)
	if !ok {
		name = linkOf(hello.Conn).host
	}
	if name == "" {
		return nil, errors.New("no name to certify")
	}
	now := a.now()
	a.mu.Lock()
	leaf := a.leaves[name]
	a.mu.Unlock()
	if leaf != nil && now.After(leaf.Leaf.NotBefore) && now.Before(leaf.Leaf.NotAfter.Add(-leafLife/2)) {
		return leaf, nil
	}
	leaf, err := a.issue(name, now)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.leaves) >= maxLeaves {
		clear(a.leaves)
	}
	a.leaves[name] = leaf
	return leaf, nil
}

func (a *authority) issue(name string, now time.Time) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256([]byte(rand.Text()))
	template := &x509.Certificate{
		// A common name holds only 64 characters, and nothing reads it any more.
		Subject:   pkix.Name{Organization: []string{"Gatehouse"}, CommonName: name[:min(len(name), 64)]},
		NotBefore: now.Add(-48 * time.Hour), NotAfter: now.Add(leafLife), SubjectKeyId: id[:20], BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	leaf, err := sign(template, a.root, key, a.key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{leaf.Raw, a.root.Raw}, PrivateKey: key, Leaf: leaf}, nil
}
