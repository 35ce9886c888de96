package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func tuneSocket(t *testing.T) string {
	dir, err := os.MkdirTemp("", "tune") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func TestTuneCommandLine(t *testing.T) {
	daemon := "-socket " + tuneSocket(t)
	for _, tc := range []struct {
		args   string
		status int
		want   string
	}{
		{"server", 2, `"server" is not a PID`},
		{"1073741824", 2, "there is no process"},
		{"-duration 10ms 1073741824", 2, "at least 1s"},
		{daemon + " 1073741824", 2, "-socket is for the daemon"},
		{daemon + " -duration 3s", 2, "-duration is for advice"},
		{daemon + " -allow root,no-such-user", 2, `no user "no-such-user"`},
		{daemon + " -ebpf -1", 2, "must not be negative"},
		{daemon + " -metrics 9477", 2, "such as localhost:9477"},
		{fmt.Sprint("-json -ebpf 0 -duration 1s ", os.Getpid(), " 1073741824"), 2, fmt.Sprint(`"pid": `, os.Getpid())},
	} {
		var out strings.Builder
		status := Main(strings.Fields("tune "+tc.args), nil, &out, &out)
		if status != tc.status || !strings.Contains(out.String(), tc.want) {
			t.Errorf("tune %s: status %d, want %d and %q in\n%s", tc.args, status, tc.status, tc.want, &out)
		}
	}
}

func TestTuneServesMetricsAndCleansUp(t *testing.T) {
	log, logWriter := io.Pipe()
	flags := tuneFlags{socket: tuneSocket(t), metrics: "127.0.0.1:0", json: true}
	flags.Log = flags.logger(logWriter)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() { logWriter.CloseWithError(flags.serve(ctx)) }()

	lines := bufio.NewScanner(log)
	var listening struct{ Metrics string }
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &listening) != nil {
		t.Fatalf("the log begins %q, %v", lines.Text(), lines.Err())
	}
	response, err := http.Get(listening.Metrics)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(page), "\ngomaxd_clients 0\n") {
		t.Errorf("metrics %q, %v", page, err)
	}

	if interrupt(); lines.Scan() || lines.Err() != nil {
		t.Errorf("it ended with %q, %v", lines.Text(), lines.Err())
	}
	if _, err := os.Lstat(flags.socket); err == nil {
		t.Error("the socket is left behind")
	}
}
