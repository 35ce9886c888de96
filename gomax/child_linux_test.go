package gomax

import (
	"io"
	"os"
	"os/exec"
	"testing"
)

const roleVariable = "GOMAX_TEST_ROLE"

// TestMain lets the test binary play a busy neighbour, until its input ends.
func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) == "spin" {
		startWorkload()
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

func startChild(t testing.TB, role string, env ...string) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(append(os.Environ(), roleVariable+"="+role), env...)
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
