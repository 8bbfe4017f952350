package egress

import (
	"crypto/x509"

	"software.sslmate.com/src/go-pkcs12"
)

// Where a cell finds the CA.
const (
	CertificatePath = "/run/gatehouse/ca.pem"
	TrustStorePath  = "/run/gatehouse/ca.p12"
)

// Trust gives the files and the environment with which programs in a cell trust
// the CA. The file holds no other root: all HTTPS ends at Sentinel, and OpenSSL
// would spend tens of milliseconds on a full bundle at every start.
func (p *Proxy) Trust() (files map[string][]byte, env []string) {
	files = map[string][]byte{CertificatePath: p.CertificatePEM()}
	for _, name := range []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "HTTPLIB2_CA_CERTS",
		"CARGO_HTTP_CAINFO", "DENO_CERT", "AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "NIX_SSL_CERT_FILE", "npm_config_cafile",
	} {
		env = append(env, name+"="+CertificatePath)
	}
	// It fails only for a password or a name that UTF-16 cannot hold.
	files[TrustStorePath], _ = pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{p.root}, "")
	return files, append(env, "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore="+TrustStorePath)
}
