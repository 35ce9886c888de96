// Package eventlog defines the stream of events that an instrumented program
// writes, and reads it. Both ends are built from one hotline, so the stream is
// not a stored format and has no version.
package eventlog

import _ "embed"

// Source is the Go source of the constants that both ends share.
//
//go:embed kinds.go
var Source string
