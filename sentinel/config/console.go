package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Console is the [console] table. Only that of config.toml counts.
type Console struct {
	// Listen is where the console listens; if it is not valid, the console chooses.
	Listen netip.AddrPort
	// URL is the origin under which browsers reach it, if that is not Listen itself.
	// A * in it stands for a label that is new each time the console opens.
	URL string
	// Ntfy and Webhook are URLs that notifications are posted to.
	Ntfy, Webhook string
	// NtfySecret and WebhookSecret name the bearer tokens that go with them.
	NtfySecret, WebhookSecret string
	// Desktop turns on notifications over the session's D-Bus.
	Desktop bool
}

type consoleTable struct {
	Listen        *string `toml:"listen"`
	URL           *string `toml:"url"`
	Ntfy          *string `toml:"ntfy"`
	NtfySecret    *string `toml:"ntfy_secret"`
	Webhook       *string `toml:"webhook"`
	WebhookSecret *string `toml:"webhook_secret"`
	Desktop       *bool   `toml:"desktop"`
}

func (t consoleTable) steps(b *builder) []step {
	c := &b.profile.Console
	if t.Desktop != nil {
		c.Desktop = *t.Desktop
	}
	return []step{
		{"console.listen", set(&c.Listen, t.Listen, b.consoleAddress)},
		{"console.url", set(&c.URL, t.URL, b.consoleURL)},
		{"console.ntfy", set(&c.Ntfy, t.Ntfy, ntfyTopic)},
		{"console.ntfy_secret", set(&c.NtfySecret, t.NtfySecret, SecretName)},
		{"console.webhook", set(&c.Webhook, t.Webhook, notifyURL)},
		{"console.webhook_secret", set(&c.WebhookSecret, t.WebhookSecret, SecretName)},
	}
}

// consoleAddress also closes the port to cells, whether or not the console listens yet.
func (b *builder) consoleAddress(text string) (netip.AddrPort, error) {
	address, err := netip.ParseAddrPort(text)
	if err != nil || address.Port() == 0 {
		return address, fmt.Errorf("%q is not an IP address and a port; write it like \"100.64.0.7:8443\", and put a name under url", text)
	}
	b.settings.OwnPorts = append(b.settings.OwnPorts, address.Port())
	return address, nil
}

// consoleURL closes the port of a plain url too: a cell that published it would
// be the console's origin, and be handed the token.
func (b *builder) consoleURL(text string) (string, error) {
	origin, err := consoleOrigin(text)
	if err != nil || !strings.HasPrefix(origin, "http://") {
		return origin, err
	}
	u, _ := url.Parse(origin) // it has just been read
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16)
	if err != nil {
		return "", fmt.Errorf("%s is not a port; give one up to 65535", u.Port())
	}
	b.settings.OwnPorts = append(b.settings.OwnPorts, uint16(port))
	return origin, nil
}

// consoleOrigin gives the spelling that a browser sends.
func consoleOrigin(text string) (string, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(text), "/"))
	if err != nil || u.Hostname() == "" || u.String() != u.Scheme+"://"+u.Host || !fitForConsole(u) {
		return "", errors.New(`the console's url is https:// and a host, with no path; write it like "https://desk.example.com:8443"`)
	}
	return strings.TrimSuffix(u.String(), map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}

// fitForConsole takes a * only below localhost, where browsers lead every name to loopback by themselves.
func fitForConsole(u *url.URL) bool {
	if strings.Contains(u.Host, "*") {
		return u.Scheme == "http" && u.Hostname() == "*.localhost"
	}
	return confidential(u)
}

// confidential reports whether what is sent to a URL is kept from the network.
func confidential(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	return u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
}

// notifyURL never repeats the text, since such a URL is often a secret.
func notifyURL(text string) (string, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || !confidential(u):
		return "", errors.New(`notifications go to an https:// URL, or to http:// on loopback; write it like "https://ntfy.example.com/TOPIC"`)
	case u.User != nil:
		return "", errors.New("a password does not belong in this file; store a token with `gatehouse secret set`, and name it in ntfy_secret or webhook_secret")
	}
	return text, nil
}

func ntfyTopic(text string) (string, error) {
	if u, err := url.Parse(text); err == nil && u.Host != "" && strings.Trim(u.Path, "/") == "" {
		return "", errors.New(`the ntfy URL lacks a topic; write it like "https://ntfy.example.com/TOPIC"`)
	}
	return notifyURL(text)
}
