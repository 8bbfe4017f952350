package control

import "github.com/gatehouse/gatehouse/sentinel/mailgate"

// The owner's operations on accounts.
const (
	AddMail   Op[MailAccount, None]   = "connect.mail"
	AddStripe Op[StripeAccount, None] = "connect.stripe"
)

// MailAccount is a mailbox to connect.
type MailAccount struct {
	mailgate.Account
	Password string
}

// StripeAccount is a Stripe Issuing account to connect.
type StripeAccount struct {
	StripeSettings
	Key, SigningSecret string
}

// StripeSettings are the parts of a Stripe account that are not secret.
type StripeSettings struct {
	Cardholder string `json:"cardholder"`
	WebhookURL string `json:"webhook_url"`
	// Listen is the local address to which WebhookURL leads.
	Listen string `json:"listen"`
}
