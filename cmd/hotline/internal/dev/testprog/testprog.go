// Package testprog builds and starts the program that the tests of the sampling
// engine measure. It has a scenario for each thing that hotline must tell apart.
package testprog

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Package is the program's import path.
const Package = "github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog/testdata/contend"

// Build builds a main package of this module with the given flags, and returns
// the executable. It may be run by any user.
func Build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "testprog")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, filepath.Base(pkg))
	args := append(append([]string{"build", "-o", path}, flags...), pkg)
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return path
}

// A Process is the program, running a scenario until the test ends.
type Process struct {
	*exec.Cmd
	t   testing.TB
	in  io.WriteCloser
	out *bufio.Reader
}

// Start runs cmd, which names a scenario and no duration, and waits until it works.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t}
	var err error
	if p.in, err = cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p.out = bufio.NewReader(out)
	t.Cleanup(p.Stop)
	p.Done()
	return p
}

// Stop ends the program, which must then exit as if nothing had watched it.
func (p *Process) Stop() {
	if p.ProcessState != nil {
		return
	}
	p.in.Close()
	if err := p.Wait(); err != nil {
		p.t.Errorf("the program ended badly: %v", err)
	}
}

// Done returns how many steps the program's workers have made.
func (p *Process) Done() int64 {
	p.t.Helper()
	fmt.Fprintln(p.in)
	line, err := p.out.ReadString('\n')
	if err != nil {
		p.t.Fatalf("the program does not answer: %v", err)
	}
	n, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
	if err != nil {
		p.t.Fatal(err)
	}
	return n
}
