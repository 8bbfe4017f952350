package egress

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
)

// odds is how likely a header or a field is, by its name, to carry a credential.
type odds int

const (
	// content may be stored and shown by the service, so nothing is swapped in it.
	content odds = iota
	// maybe is a credential if its value looks like one: key, password, X-Vault-Token.
	maybe
	// surely is a credential whatever its value: Authorization, api_key.
	surely
)

// credentialDepth is how deep in JSON a credential can be.
const credentialDepth = 3

func squeeze(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '-' || c == '_' {
			return -1
		}
		return c
	}, strings.ToLower(name))
}

func hasAny(text string, test func(text, word string) bool, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return test(text, word) })
}

func sureName(name string) bool {
	return name == "token" || hasAny(name, strings.HasSuffix,
		"authorization", "apikey", "apitoken", "accesstoken", "authtoken", "oauthtoken", "bottoken", "privatetoken", "jobtoken",
		"deploytoken", "vaulttoken", "refreshtoken", "clientsecret", "secretkey", "subscriptionkey", "authkey")
}

func headerOdds(name string) odds {
	switch name = squeeze(name); {
	case strings.Contains(name, "meta") && !strings.Contains(name, "metabase") || strings.Contains(name, "idempotency") || name == "secwebsocketkey":
		return content
	case sureName(name):
		return surely
	case name == "secwebsocketprotocol" || strings.Contains(name, "apikey") ||
		hasAny(name, strings.HasSuffix, "auth", "authentication", "token", "key", "keyid", "secret", "password", "credential", "credentials", "session"):
		return maybe
	}
	return content
}

// fieldOdds takes a name with dots between its levels. Below the top, only the
// usual wrappers of a sign-in count: elsewhere "token" is somebody's data.
func fieldOdds(field *inspect.Field) odds {
	name := field.Name
	for {
		wrapper, rest, nested := strings.Cut(name, ".")
		if !nested {
			break
		}
		if !slices.Contains([]string{"auth", "authentication", "credentials", "headers", "payload", "params", "d"}, wrapper) {
			return content
		}
		name = rest
	}
	switch name = squeeze(name); {
	case sureName(name):
		return surely
	case slices.Contains([]string{"key", "auth", "secret", "password", "passwd", "appid", "appkey", "appsecret", "apisecret", "accesskey", "bearer", "jwt", "routingkey"}, name):
		return maybe
	}
	return content
}
