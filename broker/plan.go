package broker

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/config"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// plan is what a request for a task comes to, with its profile added and its
// parent's rights applied.
type plan struct {
	spec    cell.Spec
	rights  sentinel.Rights
	secrets []string
	// agent names the preset that the outermost command chose, if any.
	agent string
	// connected are the outermost command's --secret flags that have settings of their own.
	connected []string
	// private are the paths that the owner called so, and marked those that Sentinel does.
	private, marked []string
	published       []publishedPort
	dryRun          bool
	notices         []string
	// perProcess is the profile's at the start, since the kernel cannot begin to follow processes later.
	perProcess bool
	// readsOwnOutput is set for an outermost task, once its cell has been made.
	readsOwnOutput func() bool
}

func (b *broker) plan(request *control.RunRequest, parent *task) (*plan, error) {
	if len(request.Command) == 0 || !filepath.IsAbs(request.Dir) {
		return nil, errors.New("there is no command to run; give one, as in `gatehouse run -- bash`")
	}
	agent := presetFor(request)
	name, connected := cmp.Or(request.Profile, agent), b.config.Connected(request.Secret)
	if parent != nil {
		if request.Profile != "" && name != parent.Profile || request.Rootfs != "" || len(request.Publish) > 0 {
			return nil, errors.New("a sub-task cannot have more than its parent; leave out --profile, --rootfs and --publish")
		}
		agent, name, connected = parent.plan.agent, parent.Profile, parent.plan.connected
	}
	// b.profile will ask for the profile alone, even after a bad edit.
	if alone, err := b.config.Get(name); alone == nil {
		return nil, err
	}
	profile, err := b.config.GetFor(agent, name, connected...)
	if profile == nil {
		return nil, err
	}
	p := &plan{
		spec: cell.Spec{Command: request.Command, Dir: request.Dir, CallerEnv: request.Env, Umask: request.Umask, Env: slices.Concat(profile.Env, b.cellEnv()), Files: profile.Files, CopyOnWrite: request.COW || request.DryRun},
		rights: sentinel.Rights{Profile: name, NoNetwork: request.NoNetwork, Policy: func() *policy.Policy {
			current, _ := b.config.GetFor(agent, name, connected...) // after a bad edit, the last good one
			return current.Policy
		}},
		agent:      agent,
		connected:  connected,
		dryRun:     request.DryRun,
		perProcess: profile.PerProcess,
	}
	if p.spec.Umask == nil && parent != nil {
		p.spec.Umask = parent.plan.spec.Umask
	}
	if err != nil && parent == nil {
		p.notices = append(p.notices, "the old policy stays in force: "+err.Error())
	}
	for _, step := range []func(*plan, *control.RunRequest, *config.Profile, *task) error{
		b.planFiles, b.planSecrets, b.planAgent, b.planTools, planLimits, planPorts, planRuntime,
	} {
		if err := step(p, request, profile, parent); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (b *broker) cellEnv() []string {
	return slices.Concat(b.trustEnv, []string{"NATS_URL=nats://" + cell.NATSAddr})
}

func (b *broker) planSecrets(p *plan, request *control.RunRequest, profile *config.Profile, parent *task) error {
	for _, name := range slices.Concat(profile.Secrets, request.Secret) {
		if _, err := config.SecretName(name); err != nil {
			return err
		}
		if parent != nil && !slices.Contains(parent.plan.secrets, name) {
			if !slices.Contains(request.Secret, name) {
				continue // the profile has gained it since the parent started
			}
			return fmt.Errorf("this task has no secret %s to pass on; the owner can give it one with --secret", name)
		}
		credential, ok := b.vault.Lookup(name)
		if !ok {
			return fmt.Errorf("there is no secret %s; store it with `gatehouse secret set %[1]s --host HOST`", name)
		}
		p.give(credential)
	}
	return nil
}

func (p *plan) give(credential authd.Credential) {
	if !slices.Contains(p.secrets, credential.Name) {
		p.secrets, p.spec.Env = append(p.secrets, credential.Name), append(p.spec.Env, credential.Name+"="+credential.Surrogate)
	}
}

func (b *broker) planTools(p *plan, request *control.RunRequest, _ *config.Profile, _ *task) error {
	for _, list := range request.Tools {
		for text := range strings.SplitSeq(list, ",") {
			pattern, err := config.ToolPattern(text, b.tools.names())
			if err != nil {
				return err
			}
			p.rights.Tools = append(p.rights.Tools, pattern)
		}
	}
	return nil
}

func planLimits(p *plan, request *control.RunRequest, _ *config.Profile, _ *task) (err error) {
	limits := &p.spec.Limits
	limits.Pids, limits.CPUs = request.Pids, request.CPUs
	if request.Pids < 0 || !(request.CPUs >= 0) {
		return errors.New("a limit cannot be negative; give --pids and --cpus a number above 0")
	}
	if request.Memory != "" {
		limits.Memory, err = config.ParseSize(request.Memory)
	}
	if request.Disk != "" && err == nil {
		limits.Disk, err = config.ParseSize(request.Disk)
	}
	if limits.Memory != 0 && limits.Memory < 1<<20 {
		return fmt.Errorf("nothing can run in %s of memory; give a size such as 512M", request.Memory)
	}
	if request.Timeout != "" && err == nil {
		limits.Timeout, err = config.ParseDuration(request.Timeout)
	}
	return err
}
