// Package evidence holds what an engine observed, as plain data, and the format
// in which it is saved. It draws no conclusions, and may import only base.
//
// Nothing here may hold the target's memory or register contents. That includes
// addresses: positions are offsets from the start of a cache line, and
// goroutines are counted, not identified.
package evidence
