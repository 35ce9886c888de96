//go:build !unix

package target

import "os"

var relayed = []os.Signal{os.Interrupt}

// fromTerminal is always true: the console tells every process attached to it.
func fromTerminal(os.Signal) bool { return true }
