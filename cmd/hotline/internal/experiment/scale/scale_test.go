package scale

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/pagetest"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func analyzeText(text, param string) (*Report, error) {
	results, err := ReadFiles([]string{"-"}, strings.NewReader(text), "", param)
	if err != nil {
		return nil, err
	}
	return Analyze(results, nil)
}

func analyzeFiles(t *testing.T, names ...string) *Report {
	t.Helper()
	return must(Analyze(must(ReadFiles(names, nil, "", ""))(t), nil))(t)
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// lines writes results for BenchmarkX. Each spec is a GOMAXPROCS, then ns/op values.
func lines(specs ...string) string {
	var b strings.Builder
	for _, spec := range specs {
		fields := strings.Fields(spec)
		for _, ns := range fields[1:] {
			fmt.Fprintf(&b, "%s\t100\t%s ns/op\n", strings.TrimSuffix("BenchmarkX-"+fields[0], "-1"), ns)
		}
	}
	return b.String()
}

func TestTwoMachines(t *testing.T) {
	report := analyzeFiles(t, "testdata/large.txt", "testdata/small.txt")
	golden.Check(t, "machines.golden", written(t, report.WriteText))
	if peak := report.Series[0].Fits[1].Peak; !peak.holds(20) || report.Series[0].Fits[1].Extrapolated {
		t.Errorf("the peak at 20 was placed at %v", peak)
	}
	if amdahl := report.Series[1].Fits[0]; !amdahl.Sigma.holds(0.10) || !amdahl.Extrapolated {
		t.Errorf("the serial part of 10%% was fitted as %+v", amdahl)
	}
}

func TestSavedFormat(t *testing.T) {
	results := must(ReadFiles([]string{"testdata/saved-v1.txt"}, nil, "", ""))(t)
	golden.Check(t, "saved-v1.txt", written(t, results.Write))
	golden.Check(t, "saved-v1.json", written(t, must(Analyze(results, nil))(t).WriteJSON))
}

func TestConclusions(t *testing.T) {
	const swept = "hotline-scale: 1\nusable-cpus: 4\n"
	for name, tc := range map[string]struct {
		text, best string
		fits       int
		says       string
	}{
		"one CPU is best":    {lines("1 10 10", "2 50 50", "4 48 48", "8 47 47"), "1", 2, "More CPUs make it slower, by 79% at 8"},
		"serial":             {lines("1 100 101 102", "2 99 100 101", "4 100 99 101"), "1", 1, "More CPUs add nothing"},
		"two points":         {lines("1 100 100", "2 50 50"), "2", 0, "No curve is fitted"},
		"three points":       {lines("1 100 100", "2 55 55", "4 32 32"), "4", 1, "Whether throughput peaks is not known"},
		"noisy":              {lines("1 100 60 150", "2 90 140 55"), "", 0, "vary too much"},
		"spoiled":            {swept + "spoiled: a rival ran\n" + lines("1 100 100", "2 55 55", "4 32 32"), "", 0, "Inconclusive: a rival ran"},
		"oversubscribed":     {swept + lines("1 100 100", "2 50 50", "4 25 25", "8 25 25"), "4", 1, "Only 4 CPUs were usable"},
		"hyperthreads":       {swept + "usable-cores: 2\n" + lines("1 100 100", "4 40 40"), "4", 0, "threads of 2 cores"},
		"drift is paired":    {swept + lines("1 100 200 400", "2 80 160 320"), "2", 0, "[1.25, 1.25]"},
		"first row of two":   {lines("1 25 100", "2 50 50", "4 25 25"), "4", 1, "4.00x as fast as 1"},
		"only row misplaced": {lines("1 13", "2 50", "4 25", "8 13"), "8", 1, "GOMAXPROCS=1 is left out"},
		"only row contended": {lines("1 13", "2 50", "4 45", "8 44"), "1", 2, "If the benchmark uses b.Loop"},
	} {
		t.Run(name, func(t *testing.T) {
			report := must(analyzeText(tc.text, ""))(t)
			s, text := report.Series[0], written(t, report.WriteText)
			if s.Best != tc.best || len(s.Fits) != tc.fits || !strings.Contains(text, tc.says) || (report.Verdict == Measured) != (tc.best != "") {
				t.Errorf("best %q with %d fits; want %q with %d, and %q in:\n%s", s.Best, len(s.Fits), tc.best, tc.fits, tc.says, text)
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/small.txt"))(t))
	clean = strings.ReplaceAll(clean, "\r\n", "\n")
	want := written(t, must(analyzeText(clean, ""))(t).WriteJSON)
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	var events strings.Builder
	for piece := range strings.SplitAfterSeq(clean, "\t") {
		fmt.Fprintf(&events, "{\"Action\":\"output\",\"Output\":%q}\n", piece)
	}
	for name, text := range map[string]string{
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":           "\ufeff" + clean,
		"UTF-16":        string(wide),
		"spaces":        strings.ReplaceAll(clean, "\t", "\u00a0  "),
		"log lines":     strings.ReplaceAll(clean, "\n", "\n\n2026/01/02 Benchmarking 3 caches\nlevel: info\n"),
		"split results": strings.ReplaceAll(clean, "   \t", "   \tconnected to 3 hosts\n"),
		"go test -json": events.String(),
	} {
		if got := written(t, must(analyzeText(text, ""))(t).WriteJSON); got != want {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
	}
}

func TestAFileForEachValue(t *testing.T) {
	var names []string
	for _, spec := range []string{"4 25 25", "1 100 100", "2 50 50"} {
		names = append(names, filepath.Join(t.TempDir(), "cpu"+spec[:1]))
		if err := os.WriteFile(names[len(names)-1], []byte(lines(spec)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if all := analyzeFiles(t, names...).Series; len(all) != 1 || math.Abs(all[0].Points[2].Speedup.Value-4) > 1e-9 {
		t.Errorf("got %d series, want one that reaches 4x", len(all))
	}
}

func TestNamesThatEndInANumber(t *testing.T) {
	const text = "BenchmarkX/size-8 1 80 ns/op\nBenchmarkX/size-8-2 1 40 ns/op\nBenchmarkX/size-16 1 160 ns/op\nBenchmarkX/size-16-2 1 80 ns/op\n"
	for param, want := range map[string]string{
		"":     "BenchmarkX/size-8 0 1 2;BenchmarkX/size-16 0 1 2;",
		"size": "BenchmarkX 1 8 16;BenchmarkX 2 8 16;",
		"last": "BenchmarkX 1 size-8 size-16;BenchmarkX 2 size-8 size-16;",
	} {
		var got string
		for _, s := range must(analyzeText(text, param))(t).Series {
			got += fmt.Sprintf("%s %d %s %s;", s.Benchmark, s.GOMAXPROCS, s.Points[0].Setting, s.Points[1].Setting)
		}
		if got != want {
			t.Errorf("-param %q: got %s, want %s", param, got, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, tc := range []struct{ text, param, want string }{
		{"", "", "holds no benchmark result"},
		{"\x7fELF\x00\x01", "", "put -- before a command"},
		{lines("1 0", "2 NaN", "4 -3", "8 +Inf"), "", "holds no benchmark result"},
		{lines("8 10 11"), "", "only one GOMAXPROCS"},
		{lines("1 10", "2 5"), "workers", "two values of workers"},
		{"hotline-scale: 2\n" + lines("1 10", "2 5"), "", "a newer hotline"},
		{strings.Repeat("x", maxFileSize+1), "", "limit of 64 MB"},
	} {
		if _, err := analyzeText(tc.text, tc.param); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.40q: error %v, want %q", tc.text, err, tc.want)
		}
	}
}

func TestSettings(t *testing.T) {
	for cpus, want := range map[int][]int{2: {1, 2}, 4: {1, 2, 3, 4}, 10: {1, 2, 4, 7, 8, 10}, 64: {1, 2, 4, 8, 16, 32, 48, 64}} {
		if got := defaultCPUs(cpus); !slices.Equal(got, want) {
			t.Errorf("defaultCPUs(%d) = %v, want %v", cpus, got, want)
		}
	}
	if got := must(ParseCPUs("8, 1-3,2"))(t); !slices.Equal(got, []int{1, 2, 3, 8}) {
		t.Errorf("ParseCPUs = %v", got)
	}
	for _, list := range []string{"", "0,1", "x", "1,9000", "-1"} {
		_, cpuErr := ParseCPUs(list)
		if _, gogcErr := ParseGOGC(list + ",?"); cpuErr == nil || gogcErr == nil {
			t.Errorf("%q: errors %v and %v", list, cpuErr, gogcErr)
		}
	}
}

func TestFigures(t *testing.T) {
	rate, took := must(RateFigure(`(.*)/s`))(t), must(TimeFigure(`took (.*)`))(t)
	for line, want := range map[string]float64{
		"250/s": 0.004, "1,250,000/s": 8e-7, "2.5k/s": 4e-4, "1,25/s": 0, "/s": 0,
		"took 350ms": 0.35, "took 1m3s": 63, "took 2.5": 2.5, "took 12 µs": 12e-6, "took ages": 0,
	} {
		got, ok := rate(line)
		if strings.HasPrefix(line, "took") {
			got, ok = took(line)
		}
		if ok != (want != 0) || ok && math.Abs(got/want-1) > 1e-9 {
			t.Errorf("%q costs %v, %v; want %v", line, got, ok, want)
		}
	}
}

func TestPage(t *testing.T) {
	b := pagetest.Start(t)
	b.Open([]byte(written(t, analyzeFiles(t, "testdata/large.txt", "testdata/small.txt").WriteHTML)))
	b.Screenshot("scale")
	if got := b.Texts(".conclusion"); !strings.Contains(got, "Best: GOMAXPROCS=16") || !strings.Contains(got, "|Best: GOMAXPROCS=8") {
		t.Errorf("conclusions: %s", got)
	}
	if got := b.Eval("['circle title', '.band', '.beyond'].map(s => document.querySelectorAll(s).length)"); got != "20,2,1" {
		t.Errorf("points, bands and extrapolated areas: %s", got)
	}
	if b.Overflows(400) {
		t.Error("the page is too wide for a phone")
	}

	const name = `BenchmarkX/<img/src=x>`
	b.Open([]byte(written(t, must(analyzeText(strings.ReplaceAll(lines("1 9", "2 9"), "BenchmarkX", name), ""))(t).WriteHTML)))
	if got := b.Texts("h2"); got != name {
		t.Errorf("the name %s became %s", name, got)
	}
}

func FuzzResults(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/saved-v1.txt"))(f), "")
	f.Add([]byte(lines("1 13", "2 50 1e-20", "4 25 1e29", "8 13")), "")
	f.Add([]byte("BenchmarkX/n=1 1 2 ns/op\nBenchmarkX/n=off-2 1 2 sec/op"), "n")
	f.Fuzz(func(t *testing.T, text []byte, param string) {
		results, err := ReadFiles([]string{"-"}, bytes.NewReader(text), "", param)
		if err != nil {
			return
		}
		if report, err := Analyze(results, nil); err == nil {
			written(t, report.WriteText)
			written(t, report.WriteJSON)
			written(t, report.WriteHTML)
		}
	})
}
