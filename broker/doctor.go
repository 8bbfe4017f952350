package broker

import (
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/bpf"
	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/browser"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/internal/home"
	"github.com/gatehouse/gatehouse/sentinel/config"
)

// Check says whether one layer works.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Needed says that no task can run without it.
	Needed bool `json:"needed"`
	// Detail is what is in force, or how to get it.
	Detail string `json:"detail"`
}

// Doctor tries each layer. It needs no broker, since it has to work when none
// can start; but if one is running, what that one has in force is the truth.
func Doctor(dirs home.Dirs, running *control.BrokerStatus) (checks []Check) {
	add := func(name string, needed bool, detail string, err error) {
		if err != nil {
			detail = err.Error()
		}
		checks = append(checks, Check{name, err == nil, needed, detail})
	}
	for _, layer := range cell.Probe() {
		checks = append(checks, Check{layer.Name, layer.OK, slices.Contains([]string{"namespaces", "landlock", "seccomp"}, layer.Name), layer.Detail})
	}

	var ebpf error
	if running == nil {
		ebpf = bpf.Probe()
	} else if running.EBPF != "" {
		ebpf = errors.New(running.EBPF)
	}
	add("ebpf-egress", false, "every port is captured, and refusals are made in the kernel", ebpf)
	add("ebpf-taint", false, "", errors.New("taint is tracked for each session, not for each process"))

	var profile *config.Profile
	shelf, err := openShelf(dirs)
	if err == nil {
		profile, err = config.NewLoader(config.Options{Dir: dirs.Config, UserHome: dirs.User, Tools: shelf.tools.names, OwnPorts: new(till).ports}).Get("")
	}
	add("config", true, "read from "+dirs.Config, err)
	configured := ""
	if profile != nil {
		configured = profile.Chromium
	}
	chromium, err := browser.Find(configured)
	add("chromium", false, chromium, err)
	return checks
}
