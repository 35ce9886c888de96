//go:build !unix

package target

import "os"

var relayed = []os.Signal{os.Interrupt}

// A witness has nothing to find out: the console tells every process attached to it.
type witness struct{}

func (*witness) start()                              {}
func (*witness) stop()                               {}
func (*witness) reached(*os.Process, os.Signal) bool { return true }

func endedBy(state *os.ProcessState, s os.Signal) bool {
	const controlCExit = 0xC000013A
	return s == os.Interrupt && (uint32(state.ExitCode()) == controlCExit || state.ExitCode() == 130)
}
