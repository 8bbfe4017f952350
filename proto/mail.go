package proto

// IMAPGate is where a mail worker reads its account. It takes a ticket as the
// password; Sentinel signs in to the real server itself.
const IMAPGate = "127.0.0.53:143"

// SendMailTool is the tool whose rules also hold for whatever else sends mail,
// such as an invitation.
const SendMailTool = "mail.send"

// Effect is a kind of change to a mail account.
type Effect string

// The effects.
const (
	Send  Effect = "send"
	Draft Effect = "draft"
	Move  Effect = "move"
	Flag  Effect = "flag"
)

// Mail is an SMTP envelope and its message.
type Mail struct {
	From    string   `json:"from"`
	To      []string `json:"to"`
	Message []byte   `json:"message,omitempty"`
	// Blob holds the message, if that is too large to travel here.
	Blob string `json:"blob_id,omitempty"`
	// Draft saves the message in the Drafts folder, and sends nothing.
	Draft bool `json:"draft,omitempty"`
}

// Effect says what would be done with the mail.
func (m *Mail) Effect() Effect {
	if m.Draft {
		return Draft
	}
	return Send
}

// Filing moves messages of one folder, or else changes their flags.
type Filing struct {
	Folder string `json:"folder"`
	// Validity is the folder's UIDVALIDITY, without which UIDs mean nothing.
	Validity uint32   `json:"validity"`
	UIDs     []uint32 `json:"uids"`
	MoveTo   string   `json:"move_to,omitempty"`
	// Flags sets or clears "seen", "flagged" and "answered".
	Flags map[string]bool `json:"flags,omitempty"`
}

// Effect says what would be done with the messages.
func (f *Filing) Effect() Effect {
	if f.MoveTo != "" {
		return Move
	}
	return Flag
}
