package cli

import (
	"bufio"
	"context"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testservice"
)

const (
	gateBase   = "../experiment/gate/view/testdata/base.windows"
	gateCanary = "../experiment/gate/view/testdata/canary.windows"
)

func TestGateCommandLine(t *testing.T) {
	dir := t.TempDir()
	page, summary, copied := filepath.Join(dir, "gate.html"), filepath.Join(dir, "gate.md"), filepath.Join(dir, "copy")
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	for _, tc := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"-base", gateBase, "-canary", gateCanary, "-html", page, "-markdown", summary, "-save-base", copied}, 1, "FAIL: CPU time rose"},
		{[]string{"-base", gateBase, "-canary", copied, "-json"}, 0, `"verdict": "pass"`},
		{[]string{"-base", gateBase, "-canary", gateCanary, "-skip", "cpu,latency"}, 0, "latency-p99: it was turned off"},
		{[]string{"--base", gateBase, copied, "-canary=" + gateBase, copied}, 0, "and 1 more, 20 windows"},
		{[]string{"-base", gateBase, "-canary", hangsUp.URL}, 3, "INCONCLUSIVE: the canary could not be measured: cannot talk to"},
		{[]string{"-base", gateBase, "-canary", gateBase, "-config", "../../../../examples/gate/gate.yaml"}, 3, "cache-hits cannot be checked"},
		{[]string{"-base", gateBase}, 2, "give the two sides"},
		{[]string{"-base", gateBase, "-canary", "none*"}, 2, "no file matches none*"},
		{[]string{"-base", gateBase, "-canary", "ftp://user:secret@host"}, 2, "-canary: a URL must look like"},
		{[]string{"-base", hangsUp.URL, "-canary", hangsUp.Listener.Addr().String()}, 2, "the same address"},
		{[]string{"-base", gateBase, "-canary", gateCanary, "-base-metrics", hangsUp.URL}, 2, "needs a URL for -"},
		{[]string{"-base", gateBase, "-canary", gateCanary, "-config", gateBase}, 2, "base.windows: "},
		{[]string{"-listen", "-base", gateBase, "-canary", gateCanary}, 2, "needs a URL for -canary"},
		{[]string{"-listen", ":0", "-json", "-base", gateBase, "-canary", hangsUp.URL}, 2, "writes no report"},
		{[]string{"-window", "500ms"}, 2, "whole number of seconds"},
		{[]string{"-skip", "gpu"}, 2, `no check "gpu"`},
	} {
		var out strings.Builder
		if status := Main(append([]string{"gate"}, tc.args...), nil, &out, &out); status != tc.status || !strings.Contains(out.String(), tc.want) {
			t.Errorf("%q: status %d, want %d and %q in:\n%s", tc.args, status, tc.status, tc.want, &out)
		}
	}
	for _, name := range []string{page, summary} {
		if text, err := os.ReadFile(name); err != nil || !strings.Contains(string(text), "price") {
			t.Errorf("%s does not name the function (%v)", name, err)
		}
	}
}

// TestGateListens follows a rollout of real services: a canary passes, its
// backend fails, and then it goes away.
func TestGateListens(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	get := func(method, url string) (int, string) {
		req, _ := http.NewRequestWithContext(ctx, method, url, nil)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return 0, err.Error()
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return resp.StatusCode, string(body)
	}
	var broken, gone atomic.Bool
	var services [2]*httptest.Server
	for i := range services {
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if i == 1 && broken.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		defer backend.Close()
		service := testservice.New(testservice.Options{Backend: backend.URL})
		services[i] = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if i == 1 && gone.Load() {
				panic(http.ErrAbortHandler)
			}
			service.ServeHTTP(w, r)
		}))
		defer services[i].Close()
	}

	// One process has one CPU profile, and on a starved machine times say nothing.
	c, fs := gateCommand(), flag.NewFlagSet("gate", flag.ContinueOnError)
	run := c.setup(fs)
	if _, err := c.parse(fs, []string{"-listen", ":0", "-base", services[0].URL, "-canary", services[1].URL, "-windows", "3", "-window", "1s",
		"-skip", "cpu,cpu-wait,latency,gc-pauses,allocations,heap-growth,goroutine-growth,locks"}); err != nil {
		t.Fatal(err)
	}
	logs, log := io.Pipe()
	done := make(chan error, 1)
	go func() { done <- run(ctx, stdio{err: log}, nil); log.Close() }()
	first, _ := bufio.NewReader(logs).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(first)

	await := func(status int, words string) {
		t.Helper()
		for {
			code, body := get(http.MethodPost, url+"/flagger")
			if code == status && strings.Contains(body, words) {
				return
			}
			if ctx.Err() != nil || url == "" {
				t.Fatalf("waiting for %d %q, got %d %s", status, words, code, body)
			}
			for range 10 {
				get(http.MethodGet, services[0].URL+"/order")
				get(http.MethodGet, services[1].URL+"/order")
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	if code, body := get(http.MethodGet, url+"/verdict"); code != 200 || !strings.Contains(body, `"verdict": "inconclusive"`) {
		t.Errorf("at the start: %d %s", code, body)
	}
	await(200, "pass")
	broken.Store(true)
	await(412, "status 503")
	gone.Store(true)
	await(409, "the canary could not be measured")
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestGateKnowsAURLWithoutItsScheme(t *testing.T) {
	for input, want := range map[string]bool{
		":6060": true, "[::1]:6060/debug/pprof": true, "shop:6060?token=s3cret": true, "ann:s3cret@shop": true, "ann:s3*cret@shop:6060": true,
		"old/*.pprof": false, "cpu-12:30*.pprof": false, "shop@v2/cpu*": false, `C:\shop@v2\*`: false,
	} {
		if isURL(input) != want {
			t.Errorf("isURL(%q) is %v", input, !want)
		}
	}
}
