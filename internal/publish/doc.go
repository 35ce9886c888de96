// Package publish provides release stores, which sync/atomic lacks.
//
// Whoever loads a published value atomically also sees everything that the
// publisher did before. Unlike an atomic store, it does not hold back the
// publisher's later loads, and so needs no locked instruction on amd64.
package publish
