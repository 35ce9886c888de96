// Package pricing converts prices between currencies. It is the program that
// "hotline demo" measures.
package pricing

import "sync/atomic"

// An Exchange converts amounts at a fixed rate, and counts what is settled.
// It has no lock, and no two goroutines write the same field.
type Exchange struct {
	rate    float64
	margin  float64
	step    int64
	settled atomic.Int64
}

// New returns an Exchange that rounds to multiples of step.
func New(rate, margin float64, step int64) *Exchange {
	return &Exchange{rate: rate, margin: margin, step: step}
}

// Convert returns the price of an amount in the other currency.
func (e *Exchange) Convert(cents int64) int64 {
	price := float64(cents) * e.rate
	price += price * e.margin
	return int64(price) / e.step * e.step
}

// Settle books a payment.
func (e *Exchange) Settle(cents int64) {
	e.settled.Add(cents)
}
