package plain

import (
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hotline-go/hotline/examples/gateway"
)

// A verifier checks JSON Web Tokens that are signed with HMAC-SHA256.
type verifier struct {
	parser *jwt.Parser
	key    jwt.Keyfunc
}

type claims struct {
	jwt.RegisteredClaims
	Scope string `json:"scope"`
}

// NewVerifier returns a verifier that parses each token that it is given.
func NewVerifier(c gateway.Config) gateway.Verifier {
	var key any = c.Key
	return &verifier{
		parser: jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithAudience("shop"),
			jwt.WithExpirationRequired(), jwt.WithTimeFunc(c.Now)),
		key: func(*jwt.Token) (any, error) { return key, nil },
	}
}

func (v *verifier) Verify(token string) (*gateway.Client, error) {
	var c claims
	if _, err := v.parser.ParseWithClaims(token, &c, v.key); err != nil {
		return nil, err
	}
	return &gateway.Client{ID: c.Subject, Scopes: strings.Fields(c.Scope), Expires: c.ExpiresAt.UTC()}, nil
}
