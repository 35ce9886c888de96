// Package depot loads parcels into vans.
package depot

import "context"

const vanCapacity = 1000

// A Depot counts the vans that it has sent out.
type Depot struct {
	turn chan struct{} // a lock that a caller can give up on
	vans int
}

// New returns a Depot.
func New() *Depot { return &Depot{turn: make(chan struct{}, 1)} }

// Load chooses parcels for the next van, and returns its number and its load.
func (d *Depot) Load(ctx context.Context, weights []int) (van, load int, err error) {
	select {
	case d.turn <- struct{}{}:
	case <-ctx.Done():
		return 0, 0, ctx.Err()
	}
	defer func() { <-d.turn }()
	load = pack(weights)
	d.vans++
	return d.vans, load, nil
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
