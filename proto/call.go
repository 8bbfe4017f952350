package proto

import "encoding/json"

// Status is how a call ended, or that it has not.
type Status string

// The statuses of a [Reply].
const (
	OK      Status = "ok"
	Pending Status = "pending" // waits for the owner; action.wait gives the end
	Denied  Status = "denied"
	Error   Status = "error"
	Unknown Status = "unknown" // may or may not have happened; do not repeat it
)

// Reply answers a call. It is also the body of the HTTP 403 that a refused
// network request gets.
type Reply struct {
	Status Status `json:"status"`
	ID     string `json:"id"`
	// Message is Gatehouse's own voice, and says what to do next.
	Message string `json:"message"`
	// Untrusted says that Result holds text from outside.
	Untrusted bool            `json:"untrusted"`
	Result    json.RawMessage `json:"result,omitempty"`
}

// Tool describes something that an agent can call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Class is the least that a call counts as. A worker may raise it.
	Class Class `json:"class"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema"`
}

// Manifest is what a connector offers.
type Manifest struct {
	Name  string `json:"name"`
	Tools []Tool `json:"tools"`
}
