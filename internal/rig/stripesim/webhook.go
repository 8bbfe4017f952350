package stripesim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const requestEvent = "issuing_authorization.request"

// event has an API version other than stripe-go's, as a new endpoint's events do.
func (s *Sim) event(a *authorization) object {
	return object{"id": "evt_" + rand.Text(), "object": "event", "type": requestEvent, "api_version": "2026-03-25",
		"created": time.Now().Unix(), "data": object{"object": s.authorizationObject(a)}}
}

// Signature is the Stripe-Signature header of a payload sent at a given time.
func Signature(secret string, at time.Time, payload []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "%d.%s", at.Unix(), payload)
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}

// ask puts an event to the webhook, and returns the decision with Stripe's name for its reason.
func (s *Sim) ask(config Config, event object) (approved bool, reason string) {
	if config.WebhookURL == "" || config.WebhookDisabled || !slices.Contains(config.events(), requestEvent) {
		return true, "card_active"
	}
	ctx, cancel := context.WithTimeout(context.Background(), config.timeout())
	defer cancel()
	response, err := s.post(ctx, config, event)
	if err != nil {
		return config.ApproveOnTimeout, "webhook_timeout"
	}
	defer response.Body.Close()
	var answer struct{ Approved *bool }
	switch {
	case response.StatusCode != http.StatusOK, response.Header.Get("Stripe-Version") == "",
		json.NewDecoder(response.Body).Decode(&answer) != nil, answer.Approved == nil:
		return config.ApproveOnTimeout, "webhook_error"
	case *answer.Approved:
		return true, "webhook_approved"
	}
	return false, "webhook_declined"
}

func (s *Sim) post(ctx context.Context, config Config, event object) (*http.Response, error) {
	payload, err := json.Marshal(event)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, config.WebhookURL, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Stripe-Signature", Signature(config.SigningSecret, time.Now(), payload))
	return s.client.Do(request)
}
