package tuned

import (
	"time"

	"github.com/hotline-go/hotline/examples/gateway"
)

// maxTokens is the number of valid tokens that a verifier remembers.
const maxTokens = 10_000

// A verifier parses a valid token once, and afterwards checks only its expiry. It
// does not remember a refusal, so forged tokens cannot push out real ones.
type verifier struct {
	parser gateway.Verifier
	now    func() time.Time
	valid  *cache[*gateway.Client]
}

func (v *verifier) Verify(token string) (*gateway.Client, error) {
	if client, ok := v.valid.Get(token); ok && v.now().Before(client.Expires) {
		return client, nil
	}
	client, err := v.parser.Verify(token)
	if err == nil {
		v.valid.Add(token, client)
	}
	return client, err
}
