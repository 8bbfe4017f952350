package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// errEmptied is for a file that had restrictions and now has no bytes. A save on
// a full disk leaves that, and so does an owner who wants no rules. Since the two
// look alike, the old restrictions stay, and the old allowances go.
var errEmptied = errors.New("has become empty, as after a failed save, so no allow rule holds; write it again, or put a comment in it if you want no settings")

// restricts reports whether more could pass without the document than with it.
func (d *document) restricts() bool {
	limits := len(d.Use) + len(d.Files.Private) + len(d.Files.Hide) + len(d.Network.Blocklists) + len(d.Checkout.Budget)
	return limits > 0 || d.Runtime != nil || d.Network.Proxy != nil || d.Network.TaintedBytes != nil ||
		d.Classifiers.JudgeURL != nil || d.Checkout.Window != nil || d.Quota != quotaTable{} ||
		slices.ContainsFunc(d.Rule, func(t ruleTable) bool { return !strings.EqualFold(t.Then, string(policy.Allow)) })
}

func withoutAllowRules(old *Profile) *Profile {
	profile, settings := *old, old.Policy.Settings
	settings.Rules = slices.DeleteFunc(slices.Clone(settings.Rules), func(rule policy.Rule) bool { return rule.Then == policy.Allow })
	profile.Policy = policy.New(settings)
	return &profile
}
