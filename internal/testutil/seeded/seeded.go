// Package seeded makes property tests repeatable. Importing it gives rapid a
// fixed seed; RAPID_SEED or -rapid.seed chooses another, and 0 a random one.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // declares the flag
)

func init() {
	if os.Getenv("RAPID_SEED") == "" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			panic(err)
		}
	}
}
