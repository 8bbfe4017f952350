package mailgate

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// The server is a stand-in, since Dovecot has MOVE.
func TestAMoveWithoutMOVEDeletesOnlyWhatWasCopied(t *testing.T) {
	for folder, want := range map[string]string{"Archive": "COPY STORE EXPUNGE", "Nowhere": "COPY"} {
		gate, server := net.Pipe()
		heard := make(chan []string)
		go func() {
			var commands []string
			fmt.Fprint(server, "* PREAUTH [CAPABILITY IMAP4rev1 UIDPLUS] Signed in.\r\n")
			for lines := bufio.NewScanner(server); lines.Scan(); {
				words, status := strings.Fields(lines.Text()), "OK"
				if commands = append(commands, words[2]); strings.Contains(lines.Text(), "Nowhere") {
					status = "NO"
				}
				fmt.Fprintf(server, "%s %s Done.\r\n", words[0], status)
			}
			heard <- commands
		}()
		client := imapclient.New(gate, nil)
		err := move(client, imap.UIDSetNum(1), folder)
		_ = client.Close()
		if got := strings.Join(<-heard, " "); got != want || (err == nil) != (folder == "Archive") {
			t.Errorf("a move to %s sent %s, and gave %v", folder, got, err)
		}
	}
}
