// Package depot loads parcels into vans.
package depot

import (
	"context"
	"sync/atomic"
)

const vanCapacity = 1000

// A Depot counts the vans that it has sent out.
type Depot struct {
	vans atomic.Int64
}

// New returns a Depot.
func New() *Depot { return new(Depot) }

// Load chooses parcels for the next van, and returns its number and its load.
func (d *Depot) Load(ctx context.Context, weights []int) (van, load int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, 0, err
	}
	load = pack(weights)
	return int(d.vans.Add(1)), load, nil
}

// pack returns the heaviest load that fits.
func pack(weights []int) int {
	var best [vanCapacity + 1]int32
	for _, w := range weights {
		for room := vanCapacity; room >= w; room-- {
			best[room] = max(best[room], best[room-w]+int32(w))
		}
	}
	return int(best[vanCapacity])
}
