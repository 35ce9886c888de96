// Package sessions checks the signatures of requests against their sessions' keys.
package sessions

import (
	"crypto/sha256"
	"sync"
)

// A Store holds the key of each open session.
type Store struct {
	shards [64]shard
}

type shard struct {
	mu   sync.Mutex
	keys map[int][32]byte
	_    [112]byte
}

// Open starts a session.
func (s *Store) Open(id int, key [32]byte) {
	sh := &s.shards[id&63]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.keys == nil {
		sh.keys = map[int][32]byte{}
	}
	sh.keys[id] = key
}

// Verify reports whether signature signs body in the session id.
func (s *Store) Verify(id int, body []byte, signature [32]byte) bool {
	sh := &s.shards[id&63]
	sh.mu.Lock()
	key, ok := sh.keys[id]
	sh.mu.Unlock()
	return ok && sign(key, body) == signature
}

func sign(key [32]byte, body []byte) [32]byte {
	digest := sha256.Sum256(body)
	return sha256.Sum256(append(append(make([]byte, 0, 64), key[:]...), digest[:]...))
}
