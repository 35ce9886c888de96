// Package pricing quotes baskets in a foreign currency and settles payments.
package pricing

import "sync/atomic"

// An Exchange is shared by the quoting and the settling side of a shop.
type Exchange struct {
	rate    atomic.Int64 // in millionths; changes a few times a day
	margin  atomic.Int64 // in millionths
	_       [128]byte
	settled atomic.Int64 // cents
	_       [120]byte
}

// Convert prices a basket, rounding each item.
func (e *Exchange) Convert(basket []int64) (total int64) {
	rate := e.rate.Load() + e.margin.Load()
	for _, cents := range basket {
		total += (cents*rate + 500_000) / 1_000_000
	}
	return total
}

// Settle books a payment if its card number has a good check digit.
func (e *Exchange) Settle(card string, cents int64) {
	sum := 0
	for i := range len(card) {
		digit := int(card[len(card)-1-i]-'0') << (i & 1)
		sum += digit/10 + digit%10
	}
	if sum%10 == 0 {
		e.settled.Add(cents)
	}
}
