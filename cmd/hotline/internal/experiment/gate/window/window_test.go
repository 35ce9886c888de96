package window

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

// pprofFile returns a profile with a sample for each stack, innermost first.
func pprofFile(sampleType string, start int64, comment string, stacks ...string) []byte {
	name, unit, _ := strings.Cut(sampleType, "/")
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: name, Unit: unit}}, TimeNanos: start, Period: 1e7, Comments: []string{comment}}
	for _, stack := range stacks {
		s := &profile.Sample{Value: []int64{2e9}}
		for _, name := range strings.Fields(stack) {
			id := uint64(len(p.Function) + 1)
			f := &profile.Function{ID: id, Name: name}
			l := &profile.Location{ID: id, Line: []profile.Line{{Function: f, Line: int64(id)}}}
			p.Function, p.Location, s.Location = append(p.Function, f), append(p.Location, l), append(s.Location, l)
		}
		p.Sample = append(p.Sample, s)
	}
	var b bytes.Buffer
	_ = p.Write(&b)
	return b.Bytes()
}

func directory(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFilesBecomeWindowsInOrderOfTime(t *testing.T) {
	const cpu = "cpu/nanoseconds"
	dir := directory(t, map[string][]byte{
		"cpu10":  pprofFile(cpu, 20, "work=40", "main.late main.main runtime.main"),
		"cpu9":   pprofFile(cpu, 10, "", "main.f[go.shape.int] main.main", "main.f[go.shape.string] main.main", "x net/http/pprof.Profile"),
		"mutex1": pprofFile("delay/nanoseconds", 15, "", "sync.(*Mutex).Unlock main.f"),
	})
	for _, patterns := range [][]string{{dir}, {filepath.Join(dir, "*")}, {filepath.Join(dir, "c*"), filepath.Join(dir, "mutex1"), dir}} {
		side, err := ReadFiles(t.Context(), patterns)
		if err != nil {
			t.Fatal(err)
		}
		want := []*Profile{
			{File: filepath.Join(dir, "cpu9"), Quantum: 0.01, Weights: map[Stack]float64{"main.main\nmain.f": 4}},
			{File: filepath.Join(dir, "cpu10"), Quantum: 0.01, Work: 40, Weights: map[Stack]float64{"main.main\nmain.late": 2}},
		}
		if diff := cmp.Diff(want, side.Profiles(CPU)); diff != "" || len(side.Windows) != 2 || len(side.Profiles(Locks)) != 1 {
			t.Errorf("%q gave %d windows:\n%s", patterns, len(side.Windows), diff)
		}
	}
}

func recording(engine evidence.Engine, benchmark string) []byte {
	run := &evidence.Run{Benchmark: benchmark, Scaling: &evidence.Scaling{Points: []evidence.ScalingPoint{{NsPerOp: 900}, {NsPerOp: 500}}}}
	id := run.Intern([]evidence.Frame{{Function: "example.com/lru.Get", File: "/mod/example.com/lru@v1.0.0/lru.go"}, {Function: "shop/cart.Add"}})
	run.Profile = evidence.Profile{Wall: time.Second, Samples: []evidence.Sample{{Stack: id, Count: 1000, Time: 2 * time.Second}}}
	run.Contention = &evidence.Contention{Holders: []evidence.Sample{{Stack: id, Time: time.Second}}}
	run.Allocations = &evidence.Allocations{Sites: []evidence.Allocation{{Stack: id, Bytes: 7}}}
	var b bytes.Buffer
	_ = (&evidence.Recording{Engine: engine, Runs: []*evidence.Run{run}}).Encode(&b)
	return b.Bytes()
}

func TestRecording(t *testing.T) {
	side, err := read(bytes.NewReader(recording(evidence.EngineSample, "BenchmarkAdd")), new(stacks))
	if err != nil {
		t.Fatal(err)
	}
	const stack Stack = "shop/cart.Add\nexample.com/lru.Get@"
	want := map[Kind]*Profile{
		CPU:         {Wall: time.Second, Work: 2e6, Quantum: 0.002, Weights: map[Stack]float64{stack: 2}},
		Locks:       {Weights: map[Stack]float64{stack: 1}},
		Allocations: {Quantum: 512 << 10, Weights: map[Stack]float64{stack: 7}},
	}
	if diff := cmp.Diff(want, side.Windows[0].Profiles); diff != "" || side.Subject != "BenchmarkAdd" {
		t.Errorf("the recording of %q:\n%s", side.Subject, diff)
	}
	if f := stack.Functions(); !f[0].Own() || f[1].Own() || f[1].Standard() || f[1].String() != "lru.Get" || !Function("net/http.Get").Standard() {
		t.Errorf("%q are of the wrong origins", f)
	}
}

func saved() *Side {
	return &Side{Name: "http://stable:6060", Service: true, Windows: []*Window{{
		Start: time.Unix(1e9, 0).UTC(), Wall: time.Second, Requests: 10, Statuses: map[string]float64{"503": 1},
		Profiles: map[Kind]*Profile{CPU: {Wall: time.Second, Work: 10, Quantum: 0.01, Weights: map[Stack]float64{"main.main\nmain.f": 0.5}}},
		Metrics:  map[string]Metric{Errors: {Value: 0.1, Source: "http_requests_total"}}, Missing: map[string]string{GCPauses: "none"},
	}}}
}

func encoded(s *Side) []byte {
	var b bytes.Buffer
	_ = s.Encode(&b)
	return b.Bytes()
}

func TestFormat(t *testing.T) {
	old := golden.File(t, "v1.windows", encoded(saved()))
	for _, data := range [][]byte{old, encoded(saved())} {
		if side, err := read(bytes.NewReader(data), new(stacks)); err != nil || !reflect.DeepEqual(side, saved()) {
			t.Errorf("%v\n%s", err, cmp.Diff(saved(), side))
		}
	}
}

func TestBadFiles(t *testing.T) {
	cpu := pprofFile("cpu/nanoseconds", 0, "", "main.f")
	for want, files := range map[string]map[string][]byte{
		"no file matches":            {},
		"a: the file is empty":       {"a": nil},
		"b: not a pprof profile":     {"a": cpu, "b": []byte("<html>")},
		"truncated":                  {"a": cpu[:len(cpu)/2]},
		"text form":                  {"a": []byte("--- mutex:\n")},
		"block profile":              {"a": pprofFile("delay/nanoseconds", 0, "", "runtime.chanrecv1 main.f")},
		"cannot be compared":         {"a": pprofFile("threadcreate/count", 0, "", "main.f")},
		"must give a count":          {"a": pprofFile("cpu/nanoseconds", 0, "work=NaN", "main.f")},
		"model engine":               {"a": recording(evidence.EngineModel, "")},
		"not recordings of the same": {"a": recording(evidence.EngineSample, "BenchmarkA"), "b": recording(evidence.EngineSample, "BenchmarkB")},
		"newer hotline":              {"a": []byte(magic + "2\n")},
		"damaged (unexpected EOF)":   {"a": encoded(saved())[:60]},
		"damaged (a window":          {"a": encoded(&Side{Windows: []*Window{nil}})},
	} {
		if _, err := ReadFiles(t.Context(), []string{filepath.Join(directory(t, files), "*")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encoded(saved()))
	f.Add(recording(evidence.EngineSample, ""))
	f.Add(pprofFile("cpu/nanoseconds", 0, "work=3", "main.f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if side, err := read(bytes.NewReader(data), new(stacks)); err == nil {
			if err := side.validate(); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestASidesStacksAreLimited(t *testing.T) {
	cpu := pprofFile("cpu/nanoseconds", 0, "", strings.Repeat("main.f ", 100))
	kept := &stacks{size: maxStackMemory - 3000}
	for range 3 { // the same stack is kept once
		if _, err := read(bytes.NewReader(cpu), kept); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range [][]byte{cpu, encoded(saved()), recording(evidence.EngineSample, "")} {
		if _, err := read(bytes.NewReader(file), &stacks{size: maxStackMemory}); err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") {
			t.Error(err)
		}
	}
}
