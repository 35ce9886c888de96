// Package keyring checks signatures, with a cache of the signers' public keys.
package keyring

import (
	"crypto/ed25519"
	"sync"
)

// A Keyring remembers the keys that it used last.
type Keyring struct {
	Fetch func(signer uint32) ed25519.PublicKey // asks the key service

	mu     sync.Mutex
	recent [1024]entry
}

type entry struct {
	signer uint32
	key    ed25519.PublicKey
}

// Verify reports whether signer signed message.
func (k *Keyring) Verify(signer uint32, message, signature []byte) bool {
	return ed25519.Verify(k.key(signer), message, signature)
}

func (k *Keyring) key(signer uint32) ed25519.PublicKey {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := &k.recent[signer%uint32(len(k.recent))]
	if e.key == nil || e.signer != signer {
		k.mu.Unlock()
		key := k.Fetch(signer)
		k.mu.Lock()
		*e = entry{signer, key}
	}
	return e.key
}
