package probe

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

var builtIn = evidence.Hardware{Miss: 1, Keep: 0.5, Spin: 1, ThreadWake: 2, GoroutineWake: 3, WakeCall: 4, Bandwidth: 5}

// twoSockets has four cores in each, with two threads in a core.
const twoSockets = `{"schema": 1, "cpus": 16, "core_to_core": {"relations": [
	{"relation": "same core", "pairs": 8, "median_ns": 8},
	{"relation": "shared L3", "pairs": 48, "median_ns": 40},
	{"relation": "other package", "pairs": 64, "median_ns": 130}]}}`

func TestReadHardware(t *testing.T) {
	want := builtIn
	want.Tiers = []evidence.Tier{{Cores: 4, Ns: 40}, {Ns: 130}}
	if h, err := ReadHardware(strings.NewReader("\ufeff"+strings.ReplaceAll(twoSockets, "\n", "\r\n")), builtIn); err != nil || !reflect.DeepEqual(*h, want) {
		t.Errorf("got %+v, %v; want %+v", h, err, want)
	}

	golden, err := os.Open("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	defer golden.Close()
	h, err := ReadHardware(golden, builtIn)
	if err != nil || h.Tiers[0].Ns != 25.43 || h.Spin != 732 || h.ThreadWake != 6442 || h.GoroutineWake != 84327 || h.WakeCall != 2645 || h.Bandwidth < 10 || h.Keep == builtIn.Keep || h.Miss < 1.3 {
		t.Errorf("got %+v, %v", h, err)
	}
}

func TestReadHardwareRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "not the output of",
		"Core to core  31 ns":               "not the output of",
		`{"schema": 2}`:                     "upgrade hotline",
		`{"schema": 1}`:                     "no core-to-core latencies",
		`{"schema": 1, "core_to_core": {}}`: "no latency between two cores",
		strings.Replace(twoSockets, "130", "1e30", 1): "beyond belief",
		strings.Repeat(" ", maxSaved+1):               "over 4 MB",
	} {
		if _, err := ReadHardware(strings.NewReader(text), builtIn); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadHardware(f *testing.F) {
	f.Add(twoSockets)
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := ReadHardware(strings.NewReader(text), builtIn); err == nil && (h.Check() != nil || h.Tiers[len(h.Tiers)-1].Cores != 0) {
			t.Errorf("accepted %+v", h)
		}
	})
}
