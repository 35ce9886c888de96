//go:build unix

package target

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var relayed = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}

// A witness tells a signal to hotline alone from one to its whole process group,
// such as Ctrl-C, which the child has had too. Go does not say who sent a signal,
// so the witness is an idle shell in that group, which only the second kind ends.
type witness struct {
	shell *exec.Cmd // nil if there is none
	ask   io.WriteCloser
	reply *bufio.Reader
}

func (w *witness) start() {
	var script string
	for _, s := range relayed {
		script += fmt.Sprintf("trap 'exit %d' %[1]d; ", s)
	}
	shell := exec.Command("/bin/sh", "-c", script+"while read line; do echo; done")
	shell.Env = []string{}
	ask, _ := shell.StdinPipe() // without descriptors, Start fails too
	reply, _ := shell.StdoutPipe()
	if *w = (witness{}); shell.Start() == nil {
		*w = witness{shell, ask, bufio.NewReader(reply)}
	}
}

func (w *witness) stop() {
	if w.shell != nil {
		w.ask.Close()
		_ = w.shell.Wait() // the status is read from its state
	}
}

// reached reports whether the child has had the signal that hotline just got.
func (w *witness) reached(child *os.Process, s os.Signal) bool {
	group, _ := unix.Getpgid(child.Pid) // it may have exited
	return w.saw(s) && group == unix.Getpgrp()
}

func (w *witness) saw(s os.Signal) bool {
	if w.shell == nil { // as in a container's image that has no shell
		return (s == unix.SIGINT || s == unix.SIGQUIT) && inForeground()
	}
	time.Sleep(20 * time.Millisecond) // A service manager signals one process after another.
	fmt.Fprintln(w.ask)
	if _, err := w.reply.ReadByte(); err == nil {
		return false
	}
	w.stop()
	defer w.start()
	return endedBy(w.shell.ProcessState, s) || w.shell.ProcessState.ExitCode() == int(s.(syscall.Signal))
}

func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	foreground, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}

// endedBy reports whether a process died of s, or exited with the status that stands for it.
func endedBy(state *os.ProcessState, s os.Signal) bool {
	status := state.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == s || state.ExitCode() == 128+int(s.(syscall.Signal))
}
