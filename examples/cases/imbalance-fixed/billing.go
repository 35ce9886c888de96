// Package billing prices a day's telephone calls.
package billing

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// A Call is one line of the day's record.
type Call struct {
	Customer, Start, Seconds int
}

// Totals holds what each customer owes.
type Totals [256]float64

// Bill prices the calls on all CPUs.
func Bill(calls []Call) (totals Totals) {
	shares := make([]Totals, runtime.GOMAXPROCS(0))
	var claimed atomic.Int64
	var wg sync.WaitGroup
	for n := range shares {
		wg.Go(func() { shares[n] = billShare(calls, &claimed) })
	}
	wg.Wait()
	for n := range shares {
		for customer, owed := range &shares[n] {
			totals[customer] += owed
		}
	}
	return totals
}

func billShare(calls []Call, claimed *atomic.Int64) (totals Totals) {
	const run = 32
	for {
		from := int(claimed.Add(run)) - run
		if from >= len(calls) {
			return totals
		}
		for _, c := range calls[from:min(from+run, len(calls))] {
			totals[c.Customer] += price(c)
		}
	}
}

// price follows a tariff that rises and falls through the day.
func price(c Call) (cents float64) {
	for second := c.Start; second < c.Start+c.Seconds; second++ {
		cents += 0.02 - 0.01*math.Cos(2*math.Pi*float64(second)/86400)
	}
	return cents
}
