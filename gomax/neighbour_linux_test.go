package gomax

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

const neighbourVariable = "GOMAX_TEST_NEIGHBOUR"

// TestMain lets the test binary play a busy neighbour, until its input ends.
func TestMain(m *testing.M) {
	if os.Getenv(neighbourVariable) != "" {
		startWorkload()
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

func startNeighbour(t testing.TB, procs int) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), neighbourVariable+"=1", fmt.Sprint("GOMAXPROCS=", procs))
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
}
