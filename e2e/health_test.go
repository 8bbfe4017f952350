package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cilium/ebpf/link"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
	"github.com/gatehouse/gatehouse/internal/rig/ports"
)

func (o *owner) failing(check string) bool {
	return slices.ContainsFunc(strings.Split(o.run("", "health", "--json").stdout, "\n"), func(line string) bool {
		return strings.Contains(line, `"name":"`+check+`","ok":false`)
	})
}

// page gives the status and the body, or nothing if there is no answer.
func page(url string) (status int, body string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func metricsAddress(t testing.TB) string {
	address, err := ports.Free()
	must(t, err)
	return address
}

func TestMetricsAndTheHealthEndpoint(t *testing.T) {
	t.Parallel()
	o, address := newOwner(t), metricsAddress(t)
	o.run("", "health").fails("no broker")
	world := o.world("")
	_, port, _ := strings.Cut(address, ":")
	config := world.Config(fmt.Sprintf("metrics.listen = %q\n%s\n[[rule]]\nhost = \"near.test:80\"\nthen = \"allow\"\n", address, errand.Rules))
	o.configure(config + fmt.Sprintf("\"near.test:80\" = \"127.0.0.1:%s\"\n", port))
	eventually(t, "the endpoint is healthy", func() bool { status, _ := page("http://" + address + "/healthz"); return status == http.StatusOK })

	s := o.shell()
	s.run("curl -s https://api.test/canary; curl -s http://near.test/metrics; "+readMail).prints("signed_in", "denied").omits("gatehouse_tasks")
	_, text := page("http://" + address + "/metrics")
	result{t: t, stdout: text}.prints("gatehouse_healthy 1\n", "gatehouse_tasks 1\n", `gatehouse_marked_tasks{mark="tainted"} 1`,
		`gatehouse_records_total{event="decision",verdict="allow",class="read"} 1`).omits("canary", ".test", "task_")
	for line := range strings.Lines(text) {
		if !regexp.MustCompile(`^(# (HELP|TYPE) \w+ .+|\w+(\{(\w+="\w*",?)+\})? \d+(\.\d+)?)\n$`).MatchString(line) {
			t.Errorf("not in Prometheus's format: %q", line)
		}
	}

	o.configure("a slip")
	eventually(t, "the endpoint is unhealthy", func() bool {
		status, body := page("http://" + address + "/healthz")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "config failing")
	})
	o.run("", "health").fails("config.toml:1")
}

func TestHealthFollowsTheVault(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	killVault := func() {
		pid := descendants(o.brokerPID())["gatehouse-authd"][0]
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		eventually(t, "authd is gone", func() bool { return syscall.Kill(pid, 0) != nil })
	}
	o.sh("true").succeeds()
	killVault()
	eventually(t, "authd is back", func() bool { return o.run("", "health").code == 0 })
	o.run("a long passphrase\n", "secret", "rotate", "--key", "passphrase").succeeds()
	killVault()
	eventually(t, "the vault is locked", func() bool { return strings.Contains(o.run("", "health").stdout, "gatehouse unlock") })
	o.run("", "health").fails("gatehouse unlock")
	o.run("a long passphrase\n", "unlock").succeeds()
	o.run("", "health").succeeds()
}

func TestHealthFailsWhenEBPFIsLost(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root has eBPF to lose")
	}
	o := newOwner(t)
	o.sh("true").succeeds()
	o.run("", "health").prints("ebpf").succeeds()
	infos, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", o.brokerPID()))
	for _, file := range infos {
		info, _ := os.ReadFile(file) // it may have been closed
		if found := regexp.MustCompile(`link_type:\s+cgroup\nlink_id:\s+(\d+)`).FindSubmatch(info); found != nil {
			id, _ := strconv.Atoi(string(found[1]))
			own, err := link.NewFromID(link.ID(id))
			must(t, err)
			must(t, own.Detach())
			must(t, own.Close())
			break
		}
	}
	o.run("", "health").fails("detached")
}

func TestServeLogsJSON(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	p := startCommand(t, o.command("sh", "-c", "exec gatehouse serve --json 2>&1"))
	p.expect(`"level":"INFO","msg":"the broker is ready"`)
	o.run("", "stop").succeeds()
	p.wait().succeeds()
}
