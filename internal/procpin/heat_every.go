package procpin

// HeatEvery is how many uses of a word lie between two calls of [Heat.Contended].
//
// Under hotline's model engine the clock says nothing of how hot a word would be.
// The engine replaces this file with one that sets HeatEvery to 1, and a word is
// then contended as soon as it has moved a few times. So declare nothing else here.
const HeatEvery = timedEvery
