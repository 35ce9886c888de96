package watch

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

const (
	servicePackage = "github.com/hotline-go/hotline/cmd/hotline/internal/host/watch/testdata/service"
	lockFinding    = `cause="lock",subject="main.Store.mu"}`
)

// A service is a running testdata/service.
type service struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// startService runs a copy of a program under another name.
func startService(t testing.TB, program, name string) *service {
	t.Helper()
	s := &service{Cmd: exec.Command(filepath.Join(t.TempDir(), name))}
	// A copy that this process wrote could still be open in a child that it is starting.
	must(t, exec.Command("cp", program, s.Path).Run())
	out, err := s.StdoutPipe()
	must(t, err)
	s.in, err = s.StdinPipe()
	must(t, err)
	must(t, s.Start())
	s.out = bufio.NewReader(out)
	t.Cleanup(func() { s.stop(t) })
	s.tell(t, "")
	return s
}

func (s *service) tell(t testing.TB, line string) {
	t.Helper()
	fmt.Fprintln(s.in, line)
	_, err := s.out.ReadString('\n')
	must(t, err)
}

// stop ends the service, which must exit as if nothing had watched it.
func (s *service) stop(t testing.TB) {
	if s.in.Close(); s.ProcessState == nil {
		must(t, s.Wait())
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a watch that runs until the test ends.
type rig struct {
	t            testing.TB
	address, dir string
}

func startWatch(t testing.TB, targets Targets) rig {
	machinetest.NeedPerf(t)
	r := rig{t: t, dir: t.TempDir()}
	w, err := New(Options{Targets: targets, Dir: r.dir, Keep: 1 << 24, Log: t.Output()})
	must(t, err)
	l, err := Listen(":0")
	must(t, err)
	if r.address = l.Addr().String(); !strings.HasPrefix(r.address, "127.0.0.1:") {
		t.Fatalf("it listens at %s, want loopback", r.address)
	}
	server, done := w.Server(), make(chan bool)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { _ = server.Serve(l) }()
	go func() { w.Run(ctx); close(done) }()
	t.Cleanup(func() { server.Close(); cancel(); <-done })
	return r
}

func get(url string) (body string, status int) {
	resp, err := http.Get(url)
	if err != nil {
		return err.Error(), 0
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return string(data), resp.StatusCode
}

func (r rig) metrics() string {
	body, _ := get("http://" + r.address + "/metrics")
	return body
}

func await(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !ok(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r rig) awaitMetric(text string, present bool) {
	r.t.Helper()
	await(r.t, fmt.Sprintf("%s to be in the metrics: %v", text, present), func() bool { return strings.Contains(r.metrics(), text) == present })
}

// savedLocks returns the runs in the saved recordings that blame the service's mutex.
func (r rig) savedLocks() (runs []int, report *diagnose.Report) {
	rec, err := observe.Files(context.Background(), []string{r.dir})
	if err != nil {
		return nil, nil
	}
	report = diagnose.Diagnose(rec)
	for _, f := range report.Findings {
		if f.Cause == diagnose.Lock && f.Subject == "main.Store.mu" {
			runs = append(runs, f.Run)
		}
	}
	return runs, report
}

// show puts a process in a directory that stands for /proc.
func show(t *testing.T, root string, pid int) {
	must(t, os.Symlink(fmt.Sprint("/proc/", pid), filepath.Join(root, strconv.Itoa(pid))))
}

func TestIncident(t *testing.T) {
	t.Parallel()
	const name, inLabel = "a\"b\\c\n\xff{}", `a\"b\\c\n` + "\uFFFD{}"
	s := startService(t, testprog.Build(t, servicePackage), name)
	r := startWatch(t, Targets{PIDs: []int{s.Process.Pid}})
	prometheus := startPrometheus(t, r.address)
	// Scrapers that stall: one before its request has ended, and one that takes no answer.
	for _, request := range []string{"GET /metrics HTTP/1.1\r\n", strings.Repeat("GET /metrics HTTP/1.1\r\nHost: h\r\n\r\n", 1000)} {
		conn, err := net.Dial("tcp", r.address)
		must(t, err)
		defer conn.Close()
		fmt.Fprint(conn, request)
	}
	r.awaitMetric(fmt.Sprintf(`hotline_cpus{pid="%d",program="%s",account="no-demand"}`, s.Process.Pid, inLabel), true)
	if strings.Contains(r.metrics(), lockFinding) {
		t.Error("a lock is blamed before it is used")
	}

	s.tell(t, "lock")
	r.awaitMetric(lockFinding, true)
	promtool(t, r.metrics(), "check", "metrics")
	data, _ := get("http://" + r.address + "/debug/pprof/profile?seconds=12")
	p, err := profile.Parse(strings.NewReader(data))
	must(t, err)
	if !slices.ContainsFunc(p.Sample, func(s *profile.Sample) bool {
		return slices.Equal(s.Label["cause"], []string{"lock"}) && slices.Equal(s.Label["field"], []string{"main.Store.mu"}) && len(s.Label["pid"]) == 1
	}) || p.DurationNanos != 12e9 {
		t.Errorf("no sample has the lock's labels:\n%v", p)
	}
	await(t, "Prometheus to have the finding", func() bool {
		answer, _ := get(prometheus + "/api/v1/query?query=hotline_finding_cpus")
		return strings.Contains(answer, `"subject":"main.Store.mu"`) && strings.Contains(answer, `"program":"`+inLabel)
	})
	await(t, "a close look to be saved", func() bool {
		runs, report := r.savedLocks()
		return slices.ContainsFunc(runs, func(i int) bool { return !report.Recording.Runs[i].Partial })
	})
	s.tell(t, "calm")
	r.awaitMetric(lockFinding, false)
}

func TestProcessesComeAndGo(t *testing.T) {
	t.Parallel()
	program, root := testprog.Build(t, servicePackage), t.TempDir()
	r := startWatch(t, Targets{Proc: root})
	other := exec.Command("cat")
	in, err := other.StdinPipe()
	must(t, err)
	must(t, other.Start())
	defer func() { in.Close(); must(t, other.Wait()) }()
	exits, execs, restarts := startService(t, program, "exits"), startService(t, program, "execs"), startService(t, program, "restarts")
	for _, cmd := range []*exec.Cmd{other, exits.Cmd, execs.Cmd, restarts.Cmd} {
		show(t, root, cmd.Process.Pid)
	}
	r.awaitMetric("hotline_watch_processes 3\n", true)
	must(t, os.Remove(exits.Path)) // as a deployment replaces it
	r.awaitMetric(`program="exits"`, true)
	r.awaitMetric(`program="execs"`, true)

	exits.stop(t)
	execs.tell(t, "exec "+program)
	restarts.tell(t, "exec "+restarts.Path)
	r.awaitMetric(`program="exits"`, false)
	r.awaitMetric(`program="execs"`, false)
	restarts.tell(t, "lock")
	r.awaitMetric(fmt.Sprintf(`pid="%d",program="service"`, execs.Process.Pid), true)
	r.awaitMetric(`program="restarts",`+lockFinding, true)
	r.awaitMetric("hotline_watch_processes 2\n", true)
}

// fakeProcess makes a directory of /proc for a process that runs this test's program.
func fakeProcess(t *testing.T, root string, pid, started int) {
	dir := filepath.Join(root, strconv.Itoa(pid))
	must(t, os.RemoveAll(dir))
	must(t, os.Mkdir(dir, 0o755))
	must(t, os.Symlink("/proc/self/exe", filepath.Join(dir, "exe")))
	stat := fmt.Sprintf("%d (x) S%s %d%s\n", pid, strings.Repeat(" 0", 18), started, strings.Repeat(" 0", 30))
	must(t, os.WriteFile(filepath.Join(dir, "stat"), []byte(stat), 0o644))
}

func pidsOf(f *finder) (pids []int) {
	for _, c := range f.find() {
		pids = append(pids, c.pid)
	}
	return pids
}

func TestAReusedPIDIsNotTheOneThatWasGiven(t *testing.T) {
	root, pid := t.TempDir(), os.Getpid()
	fakeProcess(t, root, pid, 100)
	f, err := newFinder(Targets{PIDs: []int{pid, pid}, Proc: root})
	must(t, err)
	found := f.find()
	if len(found) != 1 || !found[0].isCurrent() {
		t.Fatalf("found %v", found)
	}
	if fakeProcess(t, root, pid, 200); found[0].isCurrent() || pidsOf(f) != nil || pidsOf(f) != nil {
		t.Error("it took the later process for the first")
	}
}

func TestFindsTheProcessesBelowACgroup(t *testing.T) {
	root, group := t.TempDir(), t.TempDir()
	const a, b, outside = 1<<30 + 1, 1<<30 + 2, 1<<30 + 3
	for _, pid := range []int{a, b, outside} {
		fakeProcess(t, root, pid, 1)
	}
	must(t, os.Mkdir(group+"/pod", 0o755))
	must(t, os.WriteFile(group+"/cgroup.procs", fmt.Appendf(nil, "%d\n0\n", a), 0o644))
	must(t, os.WriteFile(group+"/pod/cgroup.procs", fmt.Appendf(nil, "%d\n", b), 0o644))
	f, err := newFinder(Targets{Cgroup: group, Proc: root})
	must(t, err)
	if first, second := pidsOf(f), pidsOf(f); first != nil || !slices.Equal(second, []int{a, b}) {
		t.Errorf("found %v and then %v, want none and then two", first, second)
	}
	if _, err := newFinder(Targets{Cgroup: root}); err == nil || !strings.Contains(err.Error(), "no cgroup") {
		t.Errorf("a directory that is no cgroup gave %v", err)
	}
}

const examples = "../../../../../examples/watch/"

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v (Debian's package prometheus has it): %v\n%s", cmd, err, out)
	}
}

// startPrometheus starts a server that scrapes an address, and returns its URL.
func startPrometheus(t *testing.T, target string) string {
	l, err := Listen(":0")
	must(t, err)
	l.Close()
	dir := t.TempDir()
	rules, err := filepath.Abs(examples + "alerts.yaml")
	must(t, err)
	config := fmt.Sprintf("{global: {scrape_interval: 1s}, rule_files: [%q], scrape_configs: [{job_name: hotline, static_configs: [{targets: [%q]}]}]}", rules, target)
	must(t, os.WriteFile(dir+"/config.yaml", []byte(config), 0o644))
	var log bytes.Buffer
	cmd := exec.Command("prometheus", "--config.file", dir+"/config.yaml", "--storage.tsdb.path", dir+"/data", "--web.listen-address", l.Addr().String())
	cmd.Stderr = &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if t.Failed() {
			t.Log(&log)
		}
	})
	return "http://" + l.Addr().String()
}

func TestAlertRules(t *testing.T) {
	promtool(t, "", "check", "rules", examples+"alerts.yaml")
	promtool(t, "", "test", "rules", "testdata/alerts_test.yaml")
}

func TestSystemdUnit(t *testing.T) {
	unit, err := os.ReadFile(examples + "hotline-watch.service")
	must(t, err)
	path := t.TempDir() + "/hotline-watch.service"
	must(t, os.WriteFile(path, bytes.ReplaceAll(unit, []byte("/usr/local/bin/hotline"), []byte("/bin/true")), 0o644))
	if out, err := exec.Command("systemd-analyze", "verify", path).CombinedOutput(); err != nil || bytes.Contains(out, []byte("hotline-watch")) {
		t.Errorf("%v\n%s", err, out)
	}
}
