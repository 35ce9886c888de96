// Loops has functions whose machine code the tests look at.
package main

import "sync/atomic"

type node struct {
	next  *node
	value int
}

//go:noinline
func add(n *atomic.Int64) {
	for range 1000 {
		n.Add(1)
	}
}

//go:noinline
func last(p *node, steps int) *node {
	for range steps {
		p = p.next
	}
	return p
}

// sum's load of value overwrites its own base too, but not for the next turn.
//
//go:noinline
func sum(nodes []*node) (total int) {
	for _, p := range nodes {
		total += p.value
	}
	return total
}

//go:noinline
func spin(locked *atomic.Int32) {
	for locked.Load() != 0 {
	}
}

//go:noinline
func search(values []int) (i int) {
	for values[i] != 0 {
		i++
	}
	return i
}

func main() {
	spin(new(atomic.Int32))
	search([]int{0})
	add(new(atomic.Int64))
	sum([]*node{last(new(node), 0)})
}
