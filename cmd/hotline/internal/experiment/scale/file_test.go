package scale

import (
	"fmt"
	"strings"
	"testing"
)

func TestSuffixesThatMayNotBeGOMAXPROCS(t *testing.T) {
	const unclear = "may be GOMAXPROCS, or part of the name"
	for _, tc := range []struct{ names, param, want string }{
		{"S/size-8 S/size-16", "", unclear},
		{"S/size-1 S/size-2 T", "", unclear},
		{"S/quick-8 S/quick-16 S/heap-8 S/heap-16", "", unclear},
		{"S/sha256-64 S/sha256-1024 T-64", "", unclear},
		{"S/size-8 S/size-16", "size", "size BenchmarkS 8 16"},
		{"S/size-8 S/size-16", "last", "last BenchmarkS size-8 size-16"},
		{"S/size-8 S/size-16", "GOMAXPROCS", "gomaxprocs BenchmarkS/size 8 16"},
		{"S/map S/map-2", "", "gomaxprocs BenchmarkS/map 1 2"},
		{"S/map-2 S/map-4 T-2 T-4", "", "gomaxprocs BenchmarkS/map 2 4"},
		{"S/n=8-2 S/n=8-4", "", "gomaxprocs BenchmarkS/n=8 2 4"},
		{"S/a-2 S/a-4 S/b-2 S/b-4", "last", "last BenchmarkS a b"},
	} {
		var text string
		for name := range strings.FieldsSeq(tc.names) {
			text += "Benchmark" + name + " 1 10 ns/op\n"
		}
		r, err := analyzeText(text, tc.param)
		got := fmt.Sprint(err)
		if err == nil {
			s := r.Series[0]
			got = strings.Join([]string{r.Sweep, s.Benchmark, s.Points[0].Setting, s.Points[1].Setting}, " ")
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%s with -param %q: got %s, want %s", tc.names, tc.param, got, tc.want)
		}
	}
}

func TestRunsThatDidNotFinish(t *testing.T) {
	good := "pkg: p\n" + lines("1 100 100", "2 50 50", "4 25 25")
	const exit = "exit status 2\nFAIL\tp\t1.0s\nFAIL\n"
	for _, tc := range []struct {
		text           string
		spoiled, noted bool
	}{
		{good + "BenchmarkX-8   \tfatal error: concurrent map writes\n" + exit, true, false},
		{good + "BenchmarkX-8   \t--- FAIL: BenchmarkX-8\n    x_test.go:9: lost\n" + exit, true, false},
		{good + "BenchmarkX-8   \tsignal: killed\nFAIL\tp\t9s\n", true, false},
		{good + "BenchmarkX-8   \t", true, false},
		{"BenchmarkX\n" + good + "panic: lost\n" + exit, true, false},
		{strings.ReplaceAll(good+"BenchmarkX-8 \tpanic: lost\n"+exit, "\n", "\n2026-01-02T03:04:05Z "), true, false},
		{good + "--- FAIL: BenchmarkY\n" + exit, false, true},
		{good + "PASS\npkg: q\nBenchmarkX-8 \tpanic: lost\n" + exit, false, true},
		{good + "BenchmarkX-8   \t--- SKIP: BenchmarkX-8\nPASS\n", false, false},
		{good + "BenchmarkX-8   \tpanic: recovered\n100\t 12.5 ns/op\nPASS\n", false, false},
	} {
		results := must(ReadFiles([]string{"-"}, strings.NewReader(tc.text), "", ""))(t)
		r := must(Analyze(results, nil))(t)
		s := r.Series[0]
		if (s.Verdict == Inconclusive) != tc.spoiled || (len(s.Fits) == 0) != tc.spoiled || (results.Failure() != nil) != tc.spoiled || (len(r.Notes) > 0) != tc.noted {
			t.Errorf("%s, %d fits, failure %v and notes %q for:\n%s", s.Verdict, len(s.Fits), results.Failure(), r.Notes, tc.text)
		}
	}
}

// Whatever came before it, a crash must be seen, and put down to its benchmark.
func FuzzUnfinished(f *testing.F) {
	f.Add("pkg: p\nBenchmarkX\nBenchmarkX-2 \t10\t5 ns/op\n--- FAIL: BenchmarkY\nexit status 1\nBenchmarkZ-4 \t")
	f.Fuzz(func(t *testing.T, text string) {
		ids, failed := unfinished([]byte(text + "\npkg: last\nBenchmarkLast-8 \tpanic: lost\nexit status 2\n"))
		if !failed || len(ids) == 0 || ids[len(ids)-1] != (benchmarkID{"last", "BenchmarkLast-8"}) {
			t.Fatalf("unfinished %q, failed %v", ids, failed)
		}
		for _, id := range ids[:len(ids)-1] {
			if !strings.HasPrefix(id.name, "Benchmark") || !strings.Contains(text, id.name) {
				t.Errorf("%q is no benchmark of the text", id.name)
			}
		}
	})
}
