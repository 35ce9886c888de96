package placement_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/cli"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

var self, _ = os.Executable()

// TestMain lets the test binary play hotline, and the programs that it places.
func TestMain(m *testing.M) {
	switch args := append(os.Args[1:], ""); args[0] {
	case "hotline":
		os.Exit(cli.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	case "where": // reports its placement and arguments
		fmt.Println(where(), os.Args[2:])
	case "serve": // fails if its two arguments are equal, and otherwise waits for a signal
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGHUP)
		if fmt.Println("ready"); args[1] == args[2] {
			os.Exit(7)
		}
		fmt.Println(<-signals)
	case "spin":
		heap := []byte(strings.Repeat("x", 1<<20))
		fmt.Println("ready")
		for start := time.Now(); time.Since(start) < time.Minute; {
			heap[0]++
		}
	default:
		os.Exit(m.Run())
	}
	syscall.Exit(0) // without the race detector's second of grace
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// where says how this process is placed, and where its new pages land.
func where() string {
	pages := must(numa.Alloc[byte](8*os.Getpagesize(), numa.Policy{})).Slice()
	copy(pages, strings.Repeat("x", len(pages)))
	return fmt.Sprintf("cpus=%v procs=%d %v pages=%v", must(topology.ReadLimits(os.DirFS("/"), 0)).CPUs, runtime.GOMAXPROCS(0),
		must(numa.ThreadPolicy()), topology.NewSet(must(numa.PageNodes(0, numa.Pages(pages)))...))
}

// BenchmarkWhere is for "numa compare" to run. It logs its placement.
func BenchmarkWhere(b *testing.B) {
	name := os.Getenv("WHERE_LOG")
	if name == "" {
		b.Skip("for the tests' use")
	}
	log := must(os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer log.Close()
	for b.Loop() {
		fmt.Fprintln(log, where())
	}
}

// hotline returns a command, given as words in which SELF is the test binary.
func hotline(t *testing.T, words string) *exec.Cmd {
	args := strings.Fields("hotline " + words)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "SELF", self)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// expect runs hotline, and checks its exit status and that its output has each of want.
func expect(t *testing.T, words string, status int, want ...string) {
	t.Helper()
	cmd := hotline(t, words)
	out, _ := cmd.CombinedOutput()
	for _, text := range want {
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), text) {
			t.Errorf("hotline %s: %v, want status %d and %q in:\n%s", words, cmd.ProcessState, status, text, out)
		}
	}
}

// start starts hotline, waits until a program says "ready", and returns the rest of the output.
func start(t *testing.T, words string) (*exec.Cmd, *bufio.Scanner) {
	cmd := hotline(t, words)
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	if !lines.Scan() || lines.Text() != "ready" {
		t.Fatalf("hotline %s printed %q", words, lines.Text())
	}
	return cmd, lines
}

// aPlace returns a CPU and its node, or skips where programs cannot be placed.
func aPlace(t *testing.T) (cpu, node int) {
	machine := must(topology.Discover())
	machinetest.NeedNUMACalls(t)
	if _, err := os.Stat("/proc/self/numa_maps"); err != nil {
		t.Skip("this kernel has no NUMA")
	}
	node = machine.NodesOf(machine.Limits.CPUs).Intersect(machine.Limits.Nodes).Min()
	return must(machine.UsableCPUs(node)).Min(), node
}

func TestRun(t *testing.T) {
	cpu, node := aPlace(t)
	for _, policy := range []string{"bind", "prefer", "interleave"} {
		expect(t, fmt.Sprintf("numa run -cpus %d -policy %s SELF where -n {node}", cpu, policy), 0,
			fmt.Sprintf("cpus=%d procs=1 %s:%d pages=%[3]d [-n %[3]d]", cpu, policy, node))
	}
	expect(t, fmt.Sprint("numa run -cpus ", cpu, " SELF serve a a"), 7, "ready")
	expect(t, fmt.Sprint("numa run -each -cpus ", cpu, " SELF serve a a"), 2, fmt.Sprintf("the instance on node %d: exit status 7", node))
	expect(t, fmt.Sprint("numa run -cpus ", cpu, " ."), 2, "build it first")
	expect(t, fmt.Sprint("numa run -each -cpus ", cpu, " no-such-program"), 2, "no-such-program")
	machinetest.Deny(t, unix.EPERM, []uint32{unix.SYS_SET_MEMPOLICY}, func() {
		expect(t, fmt.Sprint("numa run -cpus ", cpu, " SELF where"), 2, "set_mempolicy is denied", "SYS_NICE")
	})
}

func TestEachPassesSignalsOn(t *testing.T) {
	cpu, _ := aPlace(t)
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			continue // as under nohup, which hotline honours
		}
		cmd, lines := start(t, fmt.Sprint("numa run -each -cpus ", cpu, " SELF serve a b"))
		must(0, cmd.Process.Signal(sig))
		if lines.Scan(); lines.Text() != sig.String() || cmd.Wait() != nil {
			t.Errorf("%v: the program got %q, and hotline ended with %v", sig, lines.Text(), cmd.ProcessState)
		}
	}
}

func TestPages(t *testing.T) {
	cpu, node := aPlace(t)
	cmd, _ := start(t, fmt.Sprint("numa run -cpus ", cpu, " SELF spin"))
	expect(t, "numa pages -duration 50ms "+strconv.Itoa(cmd.Process.Pid), 0, fmt.Sprintf("Memory policy: bind:%d", node))
}

func TestCompare(t *testing.T) {
	_, node := aPlace(t)
	log := t.TempDir() + "/log"
	t.Setenv("WHERE_LOG", log)
	expect(t, "numa compare -bench Where -benchtime 1x -count 2 SELF", 0, "BenchmarkWhere", "2 rounds", "ns/op")
	if got := string(must(os.ReadFile(log))); !strings.Contains(got, fmt.Sprintf("bind:%d pages=%[1]d", node)) {
		t.Errorf("the benchmark ran with:\n%s", got)
	}
	expect(t, "numa compare -bench Nothing SELF", 2, `no benchmark matches "Nothing"`)
}

func TestBadInput(t *testing.T) {
	for words, want := range map[string]string{
		"numa":                           "run, pages, compare or plan",
		"numa walk":                      `unknown verb "walk"`,
		"numa run -node 0":               "name the program",
		"numa run -node 5000 SELF":       "node 5000 does not exist",
		"numa run -cpus 9999 SELF":       "CPU 9999 does not exist",
		"numa run -cpus 3-1 SELF":        `"3-1" runs backwards`,
		"numa run -cpus= SELF":           "the list is empty",
		"numa pages web":                 `not "web"`,
		"numa pages 99999999":            "process 99999999 does not exist",
		"numa compare .":                 "-bench",
		"numa compare -bench . -node -1": "not a node's number",
		"numa plan -format nomad":        `unknown format "nomad"`,
		"probe -cpus 0,,1":               "malformed list",
		"topology here":                  "-root",
	} {
		expect(t, words, 2, want)
	}
	expect(t, "help numa plan", 0, "-image")
}
