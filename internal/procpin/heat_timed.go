//go:build !race

package procpin

// HeatEvery is how many uses of a word lie between two calls of [Heat.Contended].
const HeatEvery = timedEvery
