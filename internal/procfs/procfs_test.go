package procfs

import (
	"errors"
	"io/fs"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func fixture() fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"stat":                "cpu  100 1 20 500 5 2 3 40 0 0\ncpu0 1\ncpu1 1\nintr 9\n",
		"7/stat":              "7 (a) b (c) S 1 7 7 0 -1 4194304 101 0 0 0 250 30 0 0 20 0 2 0 43261 3133440\n",
		"7/task/7/schedstat":  "2000 300 4\n",
		"7/task/7/status":     "Name:\ta\nCpus_allowed_list:\t0-1\nvoluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t6\n",
		"7/task/10/schedstat": "1000 100 1\n",
		"7/task/10/status":    "Cpus_allowed_list:\t1,4-5\nvoluntary_ctxt_switches:\t1\nnonvoluntary_ctxt_switches:\t2\n",
		"7/task/11/schedstat": "9 9 9\n", // ended before its status was read
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func TestProcess(t *testing.T) {
	got, err := New(fixture()).Process(7)
	want := Process{
		PID: 7, Name: "a) b (c", Started: 43261, User: 2500 * time.Millisecond, System: 300 * time.Millisecond,
		CPUs: []int{0, 1, 4, 5}, Schedstat: true,
		Threads: []Thread{{7, []int{0, 1}, Usage{2000, 300, 4, 5, 6}}, {10, []int{1, 4, 5}, Usage{1000, 100, 1, 1, 2}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestNoSchedstat(t *testing.T) {
	files := fixture()
	for name := range files {
		if strings.HasSuffix(name, "schedstat") {
			delete(files, name)
		}
	}
	got, err := New(files).Process(7)
	if err != nil || got.Schedstat || got.Since(Process{}) != (Usage{Voluntary: 6, Involuntary: 8}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrors(t *testing.T) {
	if _, err := New(fixture()).Process(8); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing process: %v", err)
	}
	for name, text := range map[string]string{
		"7/stat": "7 (a) S 1", "7/task/7/schedstat": "1 x 2", "7/task/7/status": "Cpus_allowed_list: 3-1",
	} {
		files := fixture()
		files[name].Data = []byte(text)
		if _, err := New(files).Process(7); err == nil || !strings.Contains(err.Error(), "/proc/"+name) {
			t.Errorf("damaged %s: %v", name, err)
		}
	}
}

func TestSince(t *testing.T) {
	before := Process{Threads: []Thread{{TID: 1, Usage: Usage{Run: 10, Wait: 1}}, {TID: 2, Usage: Usage{Run: 50}}, {TID: 3, Usage: Usage{Run: 90}}}}
	after := Process{Threads: []Thread{{TID: 1, Usage: Usage{Run: 15, Wait: 3}}, {TID: 3, Usage: Usage{Run: 2}}, {TID: 4, Usage: Usage{Run: 7}}}}
	if got, want := after.Since(before), (Usage{Run: 5 + 2 + 7, Wait: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMachine(t *testing.T) {
	got, err := New(fixture()).Machine()
	if want := (Machine{2, 126 * tick, 505 * tick, 40 * tick, 5 * tick}); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	if got, want := got.Since(Machine{2, 26 * tick, 506 * tick, 30 * tick, tick}), (Machine{2, 100 * tick, 0, 10 * tick, 4 * tick}); got != want {
		t.Errorf("Since = %+v, want %+v", got, want)
	}
}

func TestHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	host, err := Host()
	if err != nil {
		t.Fatal(err)
	}
	self, err := host.Process(os.Getpid())
	if err != nil || len(self.Threads) < 2 || len(self.CPUs) == 0 {
		t.Errorf("own process: %+v, %v", self, err)
	}
	if m, err := host.Machine(); err != nil || m.CPUs == 0 {
		t.Errorf("machine: %+v, %v", m, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range fixture() {
		f.Add(string(file.Data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var thread Thread
		_ = new(Process).parseStat(text)
		_ = new(Machine).parseStat(text)
		_ = thread.parseSchedstat(text)
		_ = thread.parseStatus(text)
		if thread.Run < 0 || thread.Wait < 0 || len(thread.CPUs) > maxCPUs {
			t.Errorf("%q gave %+v", text, thread)
		}
	})
}
