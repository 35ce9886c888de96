package profiles

import (
	"bytes"
	"compress/gzip"
	"io"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func dump(t testing.TB, name string, debug int) []byte {
	var buf bytes.Buffer
	if err := pprof.Lookup(name).WriteTo(&buf, debug); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func parse(t *testing.T, data []byte) *Profile {
	t.Helper()
	p, err := Parse(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func calls(run *evidence.Run, stack evidence.StackID, function string) bool {
	_, ok := run.Find(stack, func(f evidence.Frame) bool { return strings.Contains(f.Function, function) })
	return ok
}

// cpuProfile has a generic function inlined into its caller, under two labels.
func cpuProfile() *profile.Profile {
	get := &profile.Function{ID: 1, Name: "example.com/c.(*Cache[go.shape.int]).Get", Filename: "/c/c.go"}
	serve := &profile.Function{ID: 2, Name: "main.serve", Filename: "/m/main.go"}
	at := []*profile.Location{{ID: 1, Line: []profile.Line{{Function: get, Line: 7}, {Function: serve, Line: 9}}}}
	return &profile.Profile{
		SampleType:    []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		DurationNanos: 1e9, Function: []*profile.Function{get, serve}, Location: at,
		Sample: []*profile.Sample{
			{Location: at, Value: []int64{100, 1e9}, Label: map[string][]string{"tenant": {"a"}}},
			{Location: at, Value: []int64{300, 3e9}},
		},
	}
}

func encode(p *profile.Profile, zipped bool) []byte {
	var buf bytes.Buffer
	if zipped {
		_ = p.Write(&buf)
	} else {
		_ = p.WriteUncompressed(&buf)
	}
	return buf.Bytes()
}

func TestCPU(t *testing.T) {
	for _, zipped := range []bool{true, false} {
		run := new(evidence.Run)
		parse(t, encode(cpuProfile(), zipped)).AddTo(run, nil)
		p := run.Profile
		if len(p.Samples) != 1 || p.Samples[0].Count != 400 || p.CPU != 4*time.Second || p.Wall != time.Second || p.Goroutines != 4 {
			t.Errorf("profile: %+v", p)
		}
		if want := (evidence.Frame{Function: "example.com/c.(*Cache).Get", File: "/c/c.go", Line: 7, Inlined: true}); run.Frames[0] != want || run.Frames[1].Inlined {
			t.Errorf("frames: %+v", run.Frames)
		}
	}
}

var kept [][]byte

//go:noinline
func allocate(n int) {
	for range n {
		kept = append(kept[:0], make([]byte, 1<<16))
	}
	runtime.GC() // publishes the profile
}

func TestAllocationsSince(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	var snapshots []*Profile
	for _, n := range []int{50, 20} {
		allocate(n)
		snapshots = append(snapshots, parse(t, dump(t, "allocs", 0)))
	}
	run := new(evidence.Run)
	snapshots[1].AddTo(run, snapshots[0])
	var total int64
	for _, s := range run.Allocations.Sites {
		if calls(run, s.Stack, ".allocate") {
			total += s.Bytes
		}
	}
	if total>>16 != 20 || run.Allocations.Wall <= 0 || run.Allocations.Live < 1<<16 {
		t.Errorf("%d blocks in %v, %d bytes live; want 20 blocks", total>>16, run.Allocations.Wall, run.Allocations.Live)
	}
}

func contend() {
	var mu sync.Mutex
	var wg sync.WaitGroup
	mu.Lock()
	wg.Go(func() { mu.Lock(); defer mu.Unlock() })
	time.Sleep(5 * time.Millisecond)
	mu.Unlock()
	wg.Wait()
}

func TestContention(t *testing.T) {
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	defer runtime.SetBlockProfileRate(0)
	runtime.SetBlockProfileRate(1)
	for range 200 { // until the goroutine gets to the mutex in time
		contend()
		run := new(evidence.Run)
		parse(t, dump(t, "mutex", 0)).AddTo(run, nil)
		if n := len(run.Contention.Waiters); n > 0 {
			t.Fatalf("%d stacks of a mutex profile were taken for waiters", n)
		}
		parse(t, dump(t, "block", 0)).AddTo(run, nil)
		var held, waited bool
		for _, h := range run.Contention.Holders {
			held = held || calls(run, h.Stack, ".contend")
		}
		for _, w := range run.Contention.Waiters {
			waited = waited || w.Reason == evidence.ReasonMutex && calls(run, w.Stack, ".contend")
		}
		if held && waited {
			return
		}
	}
	t.Error("the holder and the waiter were never both seen")
}

func zip(r io.Reader) []byte {
	var buf bytes.Buffer
	z, _ := gzip.NewWriterLevel(&buf, gzip.BestSpeed)
	_, _ = io.Copy(z, r)
	z.Close()
	return buf.Bytes()
}

func TestRefusals(t *testing.T) {
	good, plain := encode(cpuProfile(), true), encode(cpuProfile(), false)
	unnamed, future := cpuProfile(), cpuProfile()
	unnamed.Function, unnamed.Location[0].Line = nil, nil
	future.SampleType[1].Type = "energy"
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"truncated", good[:len(good)/2]},
		{"truncated", good[:len(good)-1]},
		{"truncated", good[:3]},
		{"damaged", zip(bytes.NewReader(plain[:len(plain)/2]))},
		{"not a pprof profile", []byte("BenchmarkX 1 2 ns/op\n")},
		{"not a pprof profile", zip(strings.NewReader("some notes"))},
		{"not a pprof profile", nil},
		{"without debug=1", dump(t, "mutex", 1)},
		{"without debug=1", dump(t, "heap", 1)},
		{`"goroutine/count" cannot be diagnosed`, dump(t, "goroutine", 0)},
		{`energy/nanoseconds" cannot be diagnosed`, encode(future, true)},
		{"no function names", encode(unnamed, true)},
		{"limit of 128 MiB", bytes.Repeat(zip(bytes.NewReader(make([]byte, 1<<20))), maxSize>>20+1)},
	} {
		if _, err := Parse(bytes.NewReader(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(encode(cpuProfile(), false))
	f.Add(dump(f, "mutex", 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(bytes.NewReader(data))
		if err != nil {
			return
		}
		run := new(evidence.Run)
		p.AddTo(run, nil)
		for _, s := range run.Profile.Samples {
			if s.Time <= 0 || int(s.Stack) >= len(run.Stacks) {
				t.Errorf("sample %+v", s)
			}
		}
	})
}

func TestSmallFilesForMuchMemoryAreRefused(t *testing.T) {
	message := func(field protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), content)
	}
	for name, data := range map[string][]byte{
		"samples":          bytes.Repeat(message(2, nil), 4e6),
		"after field zero": append([]byte{0, 0}, bytes.Repeat(message(2, nil), 4e6)...),
		"labels":           message(2, bytes.Repeat(message(3, nil), 2e6)),
		"lines":            message(4, bytes.Repeat(message(4, nil), 6e6)),
		"comments":         message(13, make([]byte, 1e7)),
	} {
		if _, err := Decode(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), "limit of 512 MiB of memory") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for want, shape := range map[string]struct{ name, depth, samples int }{
		"frames in a stack":    {1, 5000, 1},
		"function's name":      {5000, 1, 1},
		"frames in its sample": {1, 4000, 17000},
		"names in its samples": {4000, 4000, 200},
	} {
		f := &profile.Function{ID: 1, Name: strings.Repeat("f", shape.name)}
		l := &profile.Location{ID: 1, Line: slices.Repeat([]profile.Line{{Function: f}}, shape.depth)}
		p := &profile.Profile{
			SampleType: []*profile.ValueType{{Type: "cpu"}}, Function: []*profile.Function{f}, Location: []*profile.Location{l},
			Sample: slices.Repeat([]*profile.Sample{{Location: []*profile.Location{l}, Value: []int64{1}}}, shape.samples),
		}
		var b bytes.Buffer
		_ = p.Write(&b)
		if _, err := Decode(&b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
