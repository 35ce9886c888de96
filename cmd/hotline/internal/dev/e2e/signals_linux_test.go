package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
)

// family starts a child, an orphan in a session of its own, and a grandchild
// that ignores signals. They all hold descriptor 3, which ends with the last of them.
const family = `sleep 60 & (setsid sleep 60 &); sh -c 'trap "" HUP INT TERM; echo ready >&3; sleep 60' & wait`

func TestNoDescendantOutlivesHotline(t *testing.T) {
	// Under nohup the children would inherit an ignored SIGHUP. One that is handled is reset for them.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, unix.SIGHUP)
	defer signal.Stop(hangups)
	tool := filepath.Join(t.TempDir(), "tool")
	if err := os.WriteFile(tool, []byte("#!/bin/sh\n"+family), 0o700); err != nil {
		t.Fatal(err)
	}
	for what, args := range map[string][]string{
		"command": {"scale", "-cpu", "1,2", "--", "sh", "-c", family},
		"server":  {"scale", "-url", "http://" + unusedAddress(t), "--", "sh", "-c", family},
		"build":   {"test", "-toolexec", tool, "-bench", ".", "./testdata/shop/cart"},
	} {
		for how, end := range map[string]func(pid int) error{
			"SIGHUP":               func(pid int) error { return unix.Kill(pid, unix.SIGHUP) },
			"SIGKILL":              func(pid int) error { return unix.Kill(pid, unix.SIGKILL) },
			"Ctrl-C":               func(pid int) error { return unix.Kill(-pid, unix.SIGINT) },
			"SIGKILL to the group": func(pid int) error { return unix.Kill(-pid, unix.SIGKILL) },
		} {
			t.Run(what+"/"+how, func(t *testing.T) {
				t.Parallel()
				r, w, err := os.Pipe()
				if err != nil {
					t.Fatal(err)
				}
				defer r.Close()
				cmd := exec.Command(hotline, args...)
				cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
				cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{w}, &syscall.SysProcAttr{Setsid: true}
				wait := start(t, cmd)
				w.Close()
				if _, err := r.Read(make([]byte, 1)); err != nil {
					t.Fatalf("nothing was started: %+v", wait())
				}
				if err := end(cmd.Process.Pid); err != nil {
					t.Fatal(err)
				}
				_ = r.SetReadDeadline(time.Now().Add(40 * time.Second))
				if _, err := io.ReadAll(r); err != nil {
					t.Errorf("a descendant still runs: %v", err)
				}
				if got := wait(); got.status == 0 {
					t.Errorf("hotline succeeded: %+v", got)
				}
			})
		}
	}
}

// unusedAddress returns an address that refuses connections, and that nothing else can take.
func unusedAddress(t *testing.T) string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Close(fd) })
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	bound, _ := unix.Getsockname(fd)
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}

// terminal returns the two ends of a new pseudo-terminal.
func terminal(t *testing.T) (keyboard, tty *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keyboard.Close() })
	_ = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0) // if either fails, so does the opening
	n, _ := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close() })
	return keyboard, tty
}

func TestRunInTheForeground(t *testing.T) {
	shutdown := testprog.Build(t, "./testdata/shutdown")
	for _, c := range []struct {
		by, then string
		status   int
	}{
		{"Ctrl-C", "0", 0}, {"kill", "0", 0}, {"kill to the group", "0", 0},
		{"kill", "die", 0}, {"Ctrl-C", "die", 0}, {"kill", "130", 0},
		{"kill", "panic", 2}, {"Ctrl-C", "1", 2},
	} {
		t.Run(c.by+"/"+c.then, func(t *testing.T) {
			keyboard, tty := terminal(t)
			cmd := exec.Command(hotline, "run", shutdown, c.then)
			cmd.Stdin, cmd.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
			pipe, _ := cmd.StdoutPipe() // or Start fails
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			out := bufio.NewReader(pipe)
			_, err := out.ReadString('\n')
			switch {
			case err != nil:
			case c.by == "Ctrl-C":
				_, err = keyboard.WriteString("\x03")
			case c.by == "kill":
				err = cmd.Process.Signal(unix.SIGINT)
			default:
				err = unix.Kill(-cmd.Process.Pid, unix.SIGTERM)
			}
			text, _ := io.ReadAll(out)
			_ = cmd.Wait() // the status says it all
			if status := cmd.ProcessState.ExitCode(); err != nil || status != c.status || c.then != "die" && !strings.HasPrefix(string(text), "signals: 1\n") {
				t.Errorf("status %d (%v), want %d after one signal:\n%s", status, err, c.status, text)
			}
		})
	}
}
