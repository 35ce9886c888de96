package proc

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOwnProcess(t *testing.T) {
	pid := os.Getpid()
	self, _ := os.Executable()
	if _, name, err := Executable(pid); err != nil || name != filepath.Base(self) {
		t.Errorf("Executable = %q, %v; want %q", name, err, filepath.Base(self))
	}
	if args, err := CommandLine(pid); err != nil || !slices.Equal(args, os.Args) {
		t.Errorf("CommandLine = %q, %v", args, err)
	}
	if own, err := OwnPID(pid); err != nil || own != pid {
		t.Errorf("OwnPID = %d, %v; want %d", own, err, pid)
	}
	if size, err := Resident(pid); err != nil || size < 1<<20 {
		t.Errorf("Resident = %d, %v", size, err)
	}
	if limit := Setting("kernel.pid_max"); limit <= pid {
		t.Errorf("kernel.pid_max is %d, and this process is %d", limit, pid)
	}
	if _, _, err := Executable(1 << 30); err == nil || !strings.Contains(err.Error(), "there is no process") {
		t.Errorf("for a missing process: %v", err)
	}
}

func TestListenerMayBeADescendant(t *testing.T) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	port := l.Addr().(*net.TCPAddr).Port
	if got := Listener(os.Getpid(), port); got != os.Getpid() {
		t.Errorf("the listener is %d, want this process", got)
	}
	socket, err := l.File()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), "sleep", "60")
	child.ExtraFiles = []*os.File{socket}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() }) // the context has killed it
	socket.Close()
	l.Close()
	if got := Listener(os.Getpid(), port); got != child.Process.Pid {
		t.Errorf("the listener is %d, want the child, %d", got, child.Process.Pid)
	}
}
