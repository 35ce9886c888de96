// Package pattern is what the rewrites of "hotline fix" have in common.
//
// A pattern is a package below this one, and a line in package registry. It looks
// at one [Package] and, for each hot place that it is about, returns changes or
// says which line is in the way. It offers a change only if a program that did not
// race or panic keeps its results, its atomicity and its order.
//
// The package is analyzed as it is in this build, with its tests. Only unexported
// names are changed, and none that a file for another build mentions, so those
// are all of their uses.
package pattern

import (
	"fmt"
	"go/token"
)

// A Pattern is one kind of rewrite.
type Pattern struct {
	Name string
	Find func(*Package) []Outcome
}

// An Outcome is what a pattern makes of one variable or place.
type Outcome struct {
	Subject string
	Changes []*Change // the smallest first
	Err     error     // why there are none
}

// Offer returns the outcome of a plan that makes one change.
func Offer(subject string, plan func() (*Change, error)) Outcome {
	ch, err := plan()
	if err != nil {
		return Outcome{Subject: subject, Err: err}
	}
	return Outcome{Subject: subject, Changes: []*Change{ch}}
}

// A Change is a rewrite that is safe.
type Change struct {
	Title  string            // imperative, such as "stripe picks by CPU"
	Files  map[string][]byte // the new contents, by name
	Object string            // what grows, such as "each Balancer"
	Added  int64             // by how many bytes
}

// Decline returns an error that names the line in the way.
func (p *Package) Decline(at token.Pos, format string, args ...any) error {
	return fmt.Errorf("%s (%s)", fmt.Sprintf(format, args...), p.Where(at))
}
