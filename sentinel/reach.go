package sentinel

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// RequestRule reads an entry of a tool's requests as the rule that would allow
// it, so that a manifest's paths are matched as warily as the owner's.
func RequestRule(entry string) (rule policy.Rule, err error) {
	method, address, _ := strings.Cut(entry, " ")
	address, secure := strings.CutPrefix(address, "https://")
	host, path, _ := strings.Cut(address, "/")
	rule = policy.Rule{Path: "/" + path, Then: policy.Allow}
	if method != "*" {
		rule.Methods = []string{method}
	}
	rule.Host, err = policy.ParseHostPattern(host)
	if err != nil || !secure || rule.Host.Below && !strings.Contains(rule.Host.Name, ".") || strings.ContainsAny(path, "? ") ||
		!doublestar.ValidatePattern(rule.Path) || method != "*" && !slices.Contains(policy.Methods(), method) {
		return rule, fmt.Errorf("%.200q is not a method and the HTTPS address of a named host; write it like \"GET https://api.example.com/items/*\"", entry)
	}
	return rule, nil
}

// listed reports whether a request is among those that a tool may make.
func listed(tool proto.Tool, a policy.Action) bool {
	var rules []policy.Rule
	for _, entry := range tool.Requests {
		if rule, err := RequestRule(entry); err == nil {
			rules = append(rules, rule)
		}
	}
	// Whether a private address may be reached is for the owner's policy to say.
	named := map[policy.HostPattern]string{{Name: a.Host, Port: a.Port}: "listed.invalid:443"}
	request := policy.Action{Class: proto.Write, Protocol: a.Protocol, Host: a.Host, Port: a.Port, Method: a.Method, Path: a.Path, Implied: a.Implied}
	if a.Method == http.MethodGet || a.Method == http.MethodHead {
		request.Class = proto.Fetch
	}
	return a.Protocol == policy.HTTPS && policy.New(policy.Settings{Rules: rules, Routes: named}).Decide(&request, policy.Situation{}).Verdict == policy.Allow
}

// changesNothing is true of what the proxy takes for a fetch, and of WebDAV's queries.
func changesNothing(a *policy.Action) bool {
	return a.Class == proto.Fetch || a.Implied == "" && slices.Contains([]string{"PROPFIND", "REPORT", http.MethodOptions}, a.Method)
}
