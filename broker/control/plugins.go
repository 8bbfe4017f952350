package control

import "github.com/gatehouse/gatehouse/proto"

// The owner's operations on plugins. InspectPlugin and AddPlugin come with the
// plugin's files, as an archive. The first fills in the manifest, for the owner
// to see, and the second pins it.
const (
	InspectPlugin Op[Plugin, Plugin] = "connector.inspect"
	AddPlugin     Op[Plugin, None]   = "connector.add"
	Plugins       Op[None, Plugin]   = "connector.list"
	RemovePlugin  Op[string, None]   = "connector.remove"
	ClassTools    Op[Classing, None] = "connector.class"
	PluginLog     Op[string, string] = "connector.logs"
)

// Plugin is a connector that the owner has added.
type Plugin struct {
	proto.Manifest
	// Command is run among its files, whose archive has the SHA-256 Digest.
	Command []string `json:"command"`
	Digest  string   `json:"digest"`
	// Path has the owner's PATH and HOME, by which its interpreter is found.
	Path []string `json:"path,omitempty"`

	// MCP says that Command is an MCP server, which may reach Hosts.
	MCP   bool     `json:"mcp,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	// Unclassed names the tools that ask every time.
	Unclassed []string `json:"unclassed,omitempty"`
	// Retired names the tools that it once had.
	Retired []string `json:"retired,omitempty"`
}

// Classing gives a class to the tools that match a pattern.
type Classing struct {
	Tools string
	Class proto.Class
}
