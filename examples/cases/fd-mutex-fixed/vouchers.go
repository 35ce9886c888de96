// Package vouchers makes sheets of random gift codes.
package vouchers

import (
	"crypto/rand"
	"encoding/base32"
	"io"
)

// A Sheet holds 512 codes of 16 letters.
type Sheet struct {
	raw   [512 * 10]byte
	Codes [512 * 16]byte
}

// An Issuer is safe for concurrent use.
type Issuer struct {
	entropy io.Reader
}

// NewIssuer returns an Issuer.
func NewIssuer() (*Issuer, error) {
	return &Issuer{rand.Reader}, nil
}

// Close releases the source of randomness.
func (is *Issuer) Close() error { return nil }

// Issue fills a sheet with new codes.
func (is *Issuer) Issue(s *Sheet) error {
	if _, err := io.ReadFull(is.entropy, s.raw[:]); err != nil {
		return err
	}
	base32.StdEncoding.Encode(s.Codes[:], s.raw[:])
	return nil
}
