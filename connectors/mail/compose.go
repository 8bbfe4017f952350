package mail

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-message/mail"
	"golang.org/x/net/idna"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

const (
	maxRecipients = 100
	maxSubject    = 900
)

// compose writes the whole message, so that the owner approves its very bytes.
func compose(from string, args sendArgs) (proto.Mail, error) {
	switch count := len(args.To) + len(args.Cc) + len(args.Bcc); {
	case count == 0 || count > maxRecipients:
		return proto.Mail{}, connectors.Fail(fmt.Sprintf("A mail takes 1 to %d recipients; list them in to, cc and bcc.", maxRecipients), nil)
	case len(args.Subject) > maxSubject || strings.ContainsFunc(args.Subject, unicode.IsControl):
		return proto.Mail{}, connectors.Fail(fmt.Sprintf("The subject has to be one line of at most %d bytes; put the rest in text.", maxSubject), nil)
	case len(args.Text) > maxText:
		return proto.Mail{}, connectors.Fail("The text is longer than 1 MiB; shorten it.", nil)
	}
	out := proto.Mail{From: from}
	var header mail.Header
	for _, field := range []struct {
		name    string
		entries []string
	}{{"To", args.To}, {"Cc", args.Cc}, {"Bcc", args.Bcc}} {
		list, err := parseRecipients(field.name, field.entries)
		if err != nil {
			return proto.Mail{}, err
		}
		if field.name != "Bcc" {
			header.SetAddressList(field.name, list)
		}
		for _, recipient := range list {
			if !slices.Contains(out.To, recipient.Address) {
				out.To = append(out.To, recipient.Address)
			}
		}
	}
	_, domain, _ := strings.Cut(from, "@")
	header.SetAddressList("From", []*mail.Address{{Address: from}})
	header.SetSubject(args.Subject)
	header.SetDate(time.Now())
	header.SetMessageID(rand.Text() + "@" + domain)
	header.SetContentType("text/plain", map[string]string{"charset": "utf-8"})

	var message bytes.Buffer
	body, err := mail.CreateSingleInlineWriter(&message, header) // quoted-printable, with CRLF
	if err != nil {
		return proto.Mail{}, err
	}
	_, err = io.WriteString(body, strings.TrimSuffix(args.Text, "\n")+"\n")
	err = cmp.Or(err, body.Close())
	out.Message = message.Bytes()
	return out, err
}

func parseRecipients(field string, entries []string) (list []*mail.Address, err error) {
	for i, entry := range entries {
		address, err := mail.ParseAddress(entry)
		if err == nil {
			local, domain, _ := strings.Cut(address.Address, "@")
			domain, err = idna.Lookup.ToASCII(domain)
			address.Address = local + "@" + domain
		}
		if err != nil || len(entry) > maxSubject || strings.ContainsFunc(entry+address.Name, unicode.IsControl) {
			return nil, connectors.Fail(fmt.Sprintf("Entry %d of %s is not one mail address; write it like name@example.com.", i+1, strings.ToLower(field)), nil)
		}
		list = append(list, address)
	}
	return list, nil
}
