//go:build unix

package server

import (
	"os"
	"syscall"
	"time"
)

// grace is how long a server has to exit before it is killed.
const grace = 3 * time.Second

// end ends the process group that p leads.
func end(p *os.Process) {
	group := -p.Pid
	deadline := time.Now().Add(grace)
	// Signal 0 only asks whether any of the group is left.
	for err := syscall.Kill(group, syscall.SIGTERM); err == nil; err = syscall.Kill(group, 0) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(group, syscall.SIGKILL) // it fails if they have just gone
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	_ = p.Kill() // in case it has left the group
}
