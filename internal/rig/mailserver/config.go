package mailserver

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"

	"github.com/gatehouse/gatehouse/internal/rig/ports"
)

// nobody is Dovecot's user and group inside its user namespace.
const nobody = 65534

const config = `
protocols = imap submission
listen = 127.0.0.1
hostname = mail.test
base_dir = ${sockets}
state_dir = ${dir}/state
log_path = /dev/stderr
default_internal_user = ${user}
default_login_user = ${user}
default_internal_group = ${group}
ssl = yes
ssl_cert = <${dir}/cert.pem
ssl_key = <${dir}/key.pem
auth_mechanisms = plain login xoauth2
auth_username_chars =
auth_failure_delay = 0
mail_location = maildir:${dir}/mail
mail_fsync = never
submission_max_mail_size = 38M
submission_relay_host = 127.0.0.1
submission_relay_port = ${sink}
namespace inbox {
  inbox = yes
  mailbox Outbox {
    special_use = \Sent
    auto = create
  }
  mailbox Archive {
    auto = create
  }
}
passdb {
  driver = oauth2
  mechanisms = xoauth2
  args = ${dir}/oauth2.conf
}
passdb {
  driver = passwd-file
  mechanisms = plain login
  args = ${dir}/passwd
}
userdb {
  driver = static
  args = uid=${id} gid=${id} home=${dir}
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = ${imap}
  }
  inet_listener imaps {
    port = ${imaps}
  }
}
service submission-login {
  chroot =
  inet_listener submission {
    port = ${smtp}
  }
  inet_listener submissions {
    port = ${smtps}
    ssl = yes
  }
}
`

// writeConfig chooses free ports, and writes the configuration.
func (s *Server) writeConfig() error {
	id := strconv.Itoa(nobody)
	account, userErr := user.LookupId(id)
	group, groupErr := user.LookupGroupId(id)
	if err := errors.Join(userErr, groupErr); err != nil {
		return err
	}
	values := map[string]string{
		"dir": s.dir, "sockets": s.sockets, "id": id, "user": account.Username, "group": group.Name, "sink": port(s.sink.listener.Addr().String()),
	}
	for name, address := range map[string]*string{"imap": &s.IMAP, "imaps": &s.IMAPS, "smtp": &s.SMTP, "smtps": &s.SMTPS} {
		free, err := ports.Free()
		if err != nil {
			return err
		}
		*address, values[name] = free, port(free)
	}
	return os.WriteFile(s.path("dovecot.conf"), []byte(os.Expand(config, func(name string) string { return values[name] })), 0o600)
}

func port(address string) string {
	_, number, _ := net.SplitHostPort(address) // a TCP address always has one
	return number
}

func (s *Server) writeAccount(cert tls.Certificate, name, password string) error {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		return err
	}
	var chain []byte
	for _, der := range cert.Certificate {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return errors.Join(
		os.MkdirAll(s.path("mail", "tmp"), 0o700),
		os.MkdirAll(s.path("mail", "new"), 0o700),
		os.MkdirAll(s.path("mail", "cur"), 0o700),
		os.WriteFile(s.path("oauth2.conf"), fmt.Appendf(nil, "tokeninfo_url = %s/info?access_token=\nusername_attribute = email\n", s.OAuth.URL), 0o600),
		os.WriteFile(s.path("cert.pem"), chain, 0o600),
		os.WriteFile(s.path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		os.WriteFile(s.path("passwd"), fmt.Appendf(nil, "%s:{SHA256.hex}%x\n", name, sha256.Sum256([]byte(password))), 0o600),
	)
}
