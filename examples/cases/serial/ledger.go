// Package ledger chains entries by their hashes.
package ledger

import "crypto/sha256"

// Chain returns the head of a ledger after one more entry.
func Chain(head [32]byte, entry string) [32]byte {
	return sha256.Sum256(append(head[:], entry...))
}
