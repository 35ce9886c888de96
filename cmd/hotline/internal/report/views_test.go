package report

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

// wholePackage returns a recording of benchmarks of every verdict, two of them serial.
func wholePackage() *evidence.Recording {
	rec := &evidence.Recording{Engine: evidence.EngineSample}
	add := func(name string, describe func(*reporttest.Sketch)) {
		s := reporttest.Benchmark(8)
		s.Benchmark, s.BlindSpots = "Benchmark"+name, []string{"this machine has no hardware counters"}
		describe(s)
		rec.Runs = append(rec.Runs, s.Work().Runs...)
	}
	add("Count", func(s *reporttest.Sketch) { s.Lose(diagnose.TrueSharing, 1, 2) })
	for _, name := range []string{"Parse", "Format"} {
		add(name, func(s *reporttest.Sketch) { s.Baseline, s.Taken = nil, 7 })
		rec.Runs[len(rec.Runs)-1].Profile.Parallel = 0
	}
	add("Call", func(s *reporttest.Sketch) { s.Lose(diagnose.Pool, 1, 6) })
	add("Build", func(s *reporttest.Sketch) {
		s.Useful("mallocgc newobject main.build"+reporttest.Worker, 4)
		s.AddBlindSpot("some stacks were cut short")
	})
	add("Odd", func(s *reporttest.Sketch) {
		s.Lose(diagnose.Unexplained, 1, 3)
		s.Goroutines(5, evidence.ReasonCond, "", "gopark sync.(*Cond).Wait main.await"+reporttest.Worker)
	})
	return rec
}

func TestWholePackage(t *testing.T) {
	rec := wholePackage()
	var atOnce, streamed, markdown strings.Builder
	if err := Text(&atOnce, Of(rec), false); err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "package.txt", atOnce.String())
	if err := Markdown(&markdown, Of(rec)); err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "package.md", markdown.String())

	// The last run stands for one that was interrupted, which only the end prints.
	p := &Printer{Out: &streamed}
	for i, run := range rec.Runs[:len(rec.Runs)-1] {
		if err := p.Next(Of(&evidence.Recording{Engine: rec.Engine, Runs: rec.Runs[i : i+1]}), false); err != nil || !strings.Contains(streamed.String(), run.Benchmark) {
			t.Fatalf("%s was not printed at once (%v):\n%s", run.Benchmark, err, &streamed)
		}
	}
	if err := p.Finish(Of(rec)); err != nil || streamed.String() != atOnce.String() {
		t.Errorf("run by run (%v):\n%s\nat once:\n%s", err, &streamed, &atOnce)
	}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	const markup = "<u>|[a](https:b)\n\n# *c* \x60d\x60 @e \x1b"
	rec := wholePackage()
	for _, run := range rec.Runs {
		run.Benchmark += markup
		run.AddBlindSpot(markup)
		for i, f := range run.Frames {
			if strings.HasPrefix(f.Function, "main.") {
				run.Frames[i].Function += markup
			}
		}
	}
	var out strings.Builder
	if err := Markdown(&out, Of(rec)); err != nil {
		t.Fatal(err)
	}
	rest := regexp.MustCompile(`\\.`).ReplaceAllString(out.String(), "")
	for _, raw := range []string{"<u>", "[a]", "\n# ", "*c*", "\x60d", "@e", "\x1b"} {
		if strings.Contains(rest, raw) {
			t.Errorf("%q is not escaped in:\n%s", raw, &out)
		}
	}
	for name, want := range map[string]string{"> a": "\\> a", "- a": "\\- a", "12. a": "12\\. a", "1.5 CPUs": "1.5 CPUs", "<u>": "\\<u>", "    a": "a"} {
		if got := escape(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func TestSARIFHasOpportunitiesAndWaits(t *testing.T) {
	var out bytes.Buffer
	var log struct {
		Runs []struct {
			Results []struct {
				RuleID, Level string
				Locations     []json.RawMessage
			}
		}
	}
	if err := SARIF(&out, Of(wholePackage()), "/src"); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &log); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range log.Runs[0].Results {
		if got = append(got, r.RuleID+" "+r.Level); len(r.Locations) != 1 {
			t.Errorf("%s has %d locations", r.RuleID, len(r.Locations))
		}
	}
	if want := []string{"pool warning", "true-sharing warning", "opportunity-gc note"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
