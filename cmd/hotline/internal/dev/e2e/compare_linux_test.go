package e2e

import (
	"encoding/json"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

// A lock is held while the server waits, and the change takes it away.
const (
	serialServer = `package main

import (
	"net/http"
	"os"
	"sync"
	"time"
)

var mu sync.Mutex

func serve(w http.ResponseWriter, _ *http.Request) {
	mu.Lock(); defer mu.Unlock()
	time.Sleep(2 * time.Millisecond)
}

func main() { panic(http.ListenAndServe(os.Args[1], http.HandlerFunc(serve))) }
`
	serverBenchmark = `package main

import "testing"

func BenchmarkServe(b *testing.B) {
	b.SetParallelism(4)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			serve(nil, nil)
		}
	})
}
`
	locking = "mu.Lock(); defer mu.Unlock()"
)

// changedServer returns a repository in which the locking has been replaced.
func changedServer(t *testing.T, replacement string) string {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/shop\n\ngo 1.24\n")
	write("main.go", serialServer)
	write("main_test.go", serverBenchmark)
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m first"} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	write("main.go", strings.Replace(serialServer, locking, replacement, 1))
	return dir
}

func compareServer(t *testing.T, dir string, flags ...string) result {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l.Close()
	args := append([]string{"compare", "-C", dir, "-url", "http://" + l.Addr().String(), "-cpu", "1", "-duration", "200ms"}, flags...)
	return run(t, append(args, "--", ".", l.Addr().String())...)
}

func TestCompareServer(t *testing.T) {
	machinetest.NeedPerf(t)
	expectGain(t, compareServer(t, changedServer(t, ""), "-json", "-count", "6"))
}

func TestCompareBenchmark(t *testing.T) {
	machinetest.NeedPerf(t)
	expectGain(t, run(t, "compare", "-C", changedServer(t, ""), "-json", "-count", "6", "-cpu", "2", "-bench", "Serve"))
}

func expectGain(t *testing.T, got result) {
	var r compare.Report
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil {
		t.Fatalf("%v: %+v", err, got)
	}
	// The goroutines no longer wait for each other. A busy machine may widen the interval.
	c := r.Comparisons[0]
	if c.Speedup < 2 || c.Verdict != timing.Faster && c.Verdict != timing.Inconclusive || c.Before == nil || c.After.Ledger == nil {
		t.Errorf("got %s", got.stdout)
	}
}

func TestCompareRefusesAServerThatFails(t *testing.T) {
	got := compareServer(t, changedServer(t, "w.WriteHeader(500)"))
	if contains(t, "the error", got.stderr, "the working tree", "500"); got.status != 2 || got.stdout != "" {
		t.Errorf("got %+v", got)
	}
}

func TestInterruptedCompareLeavesNothingBehind(t *testing.T) {
	dir, temp, started := changedServer(t, ""), t.TempDir(), filepath.Join(t.TempDir(), "started")
	files := func() map[string]string {
		all := map[string]string{}
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path) // A directory has none.
			all[path] = string(data)
			return nil
		})
		return all
	}
	before := files()
	cmd := exec.Command(hotline, "compare", "-C", dir, "--", "sh", "-c", "touch "+started+"; exec sleep 60")
	cmd.Env = append(os.Environ(), "TMPDIR="+temp)
	wait := start(t, cmd)
	for deadline := time.Now().Add(time.Minute); unix.Access(started, unix.F_OK) != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Error(err)
	}
	got := wait()
	left, _ := os.ReadDir(temp)
	if contains(t, "the error", got.stderr, "interrupted"); got.status != 2 || len(left) > 0 || !maps.Equal(before, files()) {
		t.Errorf("got %+v, with %v left, or a changed repository", got, left)
	}
}
