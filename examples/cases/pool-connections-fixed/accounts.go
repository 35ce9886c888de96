// Package accounts checks passwords against a database.
package accounts

import (
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"database/sql/driver"
)

const maxConnections = 1024

// Accounts is the table of users.
type Accounts struct {
	db *sql.DB
}

// Open connects to the database.
func Open(c driver.Connector) *Accounts {
	db := sql.OpenDB(c)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return &Accounts{db}
}

// Close closes the connections.
func (a *Accounts) Close() error { return a.db.Close() }

// Login reports whether password is the user's.
func (a *Accounts) Login(user int, password string) (bool, error) {
	want, err := a.passwordHash(user)
	if err != nil {
		return false, err
	}
	got := stretch(password)
	return subtle.ConstantTimeCompare(got[:], want) == 1, nil
}

func (a *Accounts) passwordHash(user int) (hash []byte, err error) {
	err = a.db.QueryRow("SELECT hash FROM users WHERE id = ?", user).Scan(&hash)
	return hash, err
}

func stretch(password string) [32]byte {
	sum := sha256.Sum256([]byte(password))
	for range 2000 {
		sum = sha256.Sum256(sum[:])
	}
	return sum
}
