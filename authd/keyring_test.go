package authd

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/gatehouse/gatehouse/internal/secret"
)

// busConfig has no service folders, so the bus can start nothing by itself.
const busConfig = `<busconfig><type>session</type><listen>unix:dir=DIR</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

type privateKeyring struct {
	address string
	conn    *dbus.Conn
}

func daemon(t *testing.T, cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; install the packages dbus-daemon and gnome-keyring", err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

// startKeyring runs the real GNOME Keyring, with a home and a bus of its own.
func startKeyring(t *testing.T) privateKeyring {
	home, err := os.MkdirTemp("", "keyring") // short enough for a socket's path
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	config := filepath.Join(home, "bus.xml")
	must(t, os.WriteFile(config, []byte(strings.Replace(busConfig, "DIR", home, 1)), 0o600))
	bus := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	out, err := bus.StdoutPipe()
	must(t, err)
	daemon(t, bus)
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	address := strings.TrimSpace(line)

	keyring := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "DBUS_SESSION_BUS_ADDRESS=" + address}
	keyring.Stdin = strings.NewReader("login password")
	daemon(t, keyring)
	conn, err := dbus.Connect(address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	k := privateKeyring{address, conn}
	eventually(t, "the keyring is ready", func() bool { _, err := k.items(); return err == nil })
	return k
}

const loginCollection dbus.ObjectPath = "/org/freedesktop/secrets/collection/login"

func (k privateKeyring) items() (items []dbus.ObjectPath, err error) {
	err = k.conn.Object("org.freedesktop.secrets", loginCollection).
		StoreProperty("org.freedesktop.Secret.Collection.Items", &items)
	return items, err
}

func TestKeyringIsUsedOnlyWhenAsked(t *testing.T) {
	k := startKeyring(t)
	filled(t, Options{SessionBus: k.address})
	if items, err := k.items(); err != nil || len(items) != 0 {
		t.Fatalf("the keyring holds %v, %v", items, err)
	}

	options := filled(t, Options{SessionBus: k.address, PreferKeyring: true})
	if items, err := k.items(); err != nil || len(items) != 1 || len(keyFiles(t, options.Dir)) != 0 {
		t.Fatalf("the key should be in the keyring alone, which holds %v, %v", items, err)
	}
	c := start(t, options)
	kill(t, c)
	wantValue(t, c, "A", "one")
	must(t, c.Close())

	must(t, k.conn.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{loginCollection}).Err)
	wantRefusal(t, options, "unlock the keyring")
}

func TestWithoutAKeyring(t *testing.T) {
	dir := t.TempDir()
	c := start(t, Options{Dir: dir, PreferKeyring: true, SessionBus: "unix:path=" + filepath.Join(dir, "no-bus")})
	wantError(t, c.Rotate(KeyKeyring, secret.Value{}), "cannot store a key")
	if c.KeySource() != KeyFile {
		t.Errorf("the key is in %s", c.KeySource())
	}
}
