// Package logs counts the requests in an access log by route.
package logs

import "hash/fnv"

const routes = 256

// A Counter owns the totals, which parsers reach through a channel.
type Counter struct {
	hits chan [routes]int
	done chan [routes]int
}

// NewCounter starts a Counter.
func NewCounter() *Counter {
	c := &Counter{make(chan [routes]int), make(chan [routes]int)}
	go c.collect()
	return c
}

func (c *Counter) collect() {
	var totals [routes]int
	for part := range c.hits {
		for route, n := range part {
			totals[route] += n
		}
	}
	c.done <- totals
}

// Parse counts lines until next returns nil. Many goroutines may call it.
func (c *Counter) Parse(next func() []byte) {
	var part [routes]int
	for line := next(); line != nil; line = next() {
		part[routeOf(line)]++
	}
	c.hits <- part
}

// Close returns the totals, once every Parse has returned.
func (c *Counter) Close() [routes]int {
	close(c.hits)
	return <-c.done
}

func routeOf(line []byte) uint8 {
	h := fnv.New32a()
	h.Write(line)
	return uint8(h.Sum32())
}
