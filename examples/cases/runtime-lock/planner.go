// Package planner decides how to split a query among the CPUs.
package planner

import "runtime"

// Split returns how many parts a query over the given segments should have.
func Split(segments []int) int {
	rows := 0
	for _, n := range segments {
		rows += n - n/8 // an eighth are tombstones, on average
	}
	return min(rows/1000+1, runtime.GOMAXPROCS(0))
}
