package mail

import (
	"context"
	"errors"
	"strings"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

type sendArgs struct {
	accountArg
	To      []string `json:"to" jsonschema:"the recipients, one address in each entry"`
	Cc      []string `json:"cc,omitempty"`
	Bcc     []string `json:"bcc,omitempty" jsonschema:"recipients whom the others do not see; the owner does"`
	Subject string   `json:"subject"`
	Text    string   `json:"text" jsonschema:"the body, as plain text"`
}

type sendResult struct {
	Recipients []string `json:"recipients"`
}

func (w *worker) send(ctx context.Context, call *connectors.Call, args sendArgs) (sendResult, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if err := args.check(call); err != nil {
		return sendResult{}, err
	}
	mail, err := compose(call.Settings.Account, args)
	if err != nil {
		return sendResult{}, err
	}
	verdict, err := call.Propose(ctx, proto.Proposal{Summary: "Send a mail to " + strings.Join(mail.To, ", "), Mail: &mail})
	if err != nil {
		return sendResult{}, err
	}
	conn, err := w.connect(ctx, proto.SMTPGate)
	if err != nil {
		return sendResult{}, err
	}
	data, err := begin(smtp.NewClient(conn), verdict.Ticket, mail)
	if err != nil {
		return sendResult{}, notSent(err)
	}
	// From the final dot on, only an answer tells what became of the mail.
	err = data.Close()
	if _, refused := errors.AsType[*smtp.SMTPError](err); refused {
		return sendResult{}, notSent(err)
	}
	if err != nil {
		return sendResult{}, connectors.Unknown("The connection broke before the server answered, so the mail may have been sent; ask the owner before sending it again.", err)
	}
	return sendResult{mail.To}, nil
}

// begin hands the gate all of a mail but its final dot.
func begin(client *smtp.Client, ticket string, mail proto.Mail) (*smtp.DataCommand, error) {
	if err := client.Auth(sasl.NewPlainClient("", "worker", ticket)); err != nil {
		return nil, err
	}
	if err := client.Mail(mail.From, nil); err != nil {
		return nil, err
	}
	for _, to := range mail.To {
		if err := client.Rcpt(to, nil); err != nil {
			return nil, err
		}
	}
	data, err := client.Data()
	if err == nil {
		_, err = data.Write(mail.Message)
	}
	return data, err
}

func notSent(err error) error {
	return connectors.Fail("The mail was not sent to anyone; result.error says why.", err)
}
