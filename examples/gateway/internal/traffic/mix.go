// Package traffic makes up the requests of a shop's customers, and sends them.
package traffic

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hotline-go/hotline/examples/gateway/internal/backend"
)

const clients = 2000

// A Request is one call of the API, with the status that it should get.
type Request struct {
	Method, Target, Token, Body string
	Status                      int
}

// Token returns a token with every scope, which is good for an hour from issued.
func Token(key []byte, client string, issued time.Time) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"iss": "https://login.shop.example", "aud": "shop", "sub": client, "scope": "catalog orders profile",
		"iat": issued.Unix(), "exp": issued.Add(time.Hour).Unix(),
	}).SignedString(key)
	if err != nil {
		panic(err) // HMAC takes any key, and these claims are valid JSON.
	}
	return token
}

// Mix returns n requests, which are the same in each call but for the tokens' times.
// The popularity of both products and clients follows Zipf's law.
func Mix(key []byte, n int) []Request {
	random := rand.New(rand.NewPCG(1, 2))
	product := rand.NewZipf(random, 1.01, 10, backend.Products-1)
	client := rand.NewZipf(random, 1.01, 10, clients-1)
	now := time.Now()
	tokens := make([]string, clients)
	for i := range tokens {
		tokens[i] = Token(key, "client-"+strconv.Itoa(i), now)
	}
	expired := Token(key, "client-0", now.Add(-2*time.Hour))

	mix := make([]Request, n)
	for i := range mix {
		r := Request{Method: http.MethodGet, Token: tokens[client.Uint64()], Status: http.StatusOK}
		switch percent := random.IntN(100); {
		case percent < 80:
			r.Target = fmt.Sprint("/v1/products/", product.Uint64())
		case percent < 88:
			r.Target = fmt.Sprint("/v1/search?q=product+", product.Uint64())
		case percent < 92:
			r.Method, r.Target, r.Status = http.MethodPost, "/v1/orders", http.StatusCreated
			r.Body = fmt.Sprintf(`{"items": [{"product": %d, "quantity": 1}, {"product": %d, "quantity": 2}], "address": "%d High Street"}`,
				product.Uint64(), product.Uint64(), 1+random.IntN(200))
		case percent < 97:
			r.Target = "/v1/me"
		case percent < 99:
			r.Target, r.Token, r.Status = "/v1/me", expired, http.StatusUnauthorized
		default:
			r.Target, r.Status = "/favicon.ico", http.StatusNotFound
		}
		mix[i] = r
	}
	return mix
}

// Append appends the request as HTTP/1.1 sends it.
func (r Request) Append(b []byte, host string) []byte {
	b = fmt.Appendf(b, "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: shop-app/4.2\r\nAccept: application/json\r\nAuthorization: Bearer %s\r\n",
		r.Method, r.Target, host, r.Token)
	if r.Body != "" {
		b = fmt.Appendf(b, "Content-Type: application/json\r\nContent-Length: %d\r\n", len(r.Body))
	}
	return append(append(b, "\r\n"...), r.Body...)
}
