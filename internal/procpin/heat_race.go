//go:build race

package procpin

// HeatEvery is how many uses of a word lie between two calls of [Heat.Contended].
// Instrumented code is too slow for the clock to say what a normal build would
// find hot, so here a word is contended as soon as it has moved a few times.
const HeatEvery = 1
