package baseline

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const golden = "testdata/v1.baseline"

func finding(run int, cause diagnose.Cause, subject string, transfers, waitTicks float64, parties ...string) diagnose.Finding {
	f := diagnose.Finding{Run: run, Cause: cause, Subject: subject, TransfersPerOp: transfers, Model: &diagnose.ModelCounts{WaitTicks: waitTicks, Severity: 100}}
	for _, name := range parties {
		f.Parties = append(f.Parties, diagnose.Party{Name: name})
	}
	return f
}

// accepted returns the report that the golden file was written from.
func accepted() *diagnose.Report {
	return &diagnose.Report{
		Recording: &evidence.Recording{Runs: []*evidence.Run{{LineSize: 64, Model: &evidence.Model{Cores: 64}}}},
		Runs: []diagnose.Run{
			{Package: "example.com/shop/pricing", Benchmark: "BenchmarkExport/size=8", Verdict: diagnose.Limited},
			{Package: "example.com/shop/cmd/indexer", Verdict: diagnose.Limited},
		},
		Findings: []diagnose.Finding{
			finding(0, diagnose.Lock, "pricing.Ledger.mu", 2.93, 1320),
			finding(0, diagnose.FalseSharing, "pricing.Exchange.settled", 0.0141, 0),
			finding(1, diagnose.TrueSharing, "main.run.new(struct { n  int })", 157, 0),
		},
	}
}

func read(t *testing.T) *Baseline {
	b, err := ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func encoded(t *testing.T, b *Baseline) string {
	var text bytes.Buffer
	if err := b.Encode(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestGoldenFile(t *testing.T) {
	b, err := Accept(accepted(), nil)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(golden)
	if got := encoded(t, b); got != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCompare(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(*diagnose.Report)
		verdict  diagnose.Verdict
		statuses string
		gone     int
	}{
		"timed to cost little": {func(r *diagnose.Report) {
			r.Findings, r.Opportunities, r.Runs[0].Verdict = r.Findings[2:], r.Findings[:2], diagnose.Healthy
		}, diagnose.Healthy, "known", 0},
		"worse, but timed to cost little": {func(r *diagnose.Report) {
			r.Findings[1].TransfersPerOp *= 2
			r.Findings, r.Opportunities = r.Findings[2:], r.Findings[:2]
		}, diagnose.Limited, "known", 0},
		"the same": {func(*diagnose.Report) {}, diagnose.Healthy, "known known known", 0},
		"noise":    {func(r *diagnose.Report) { r.Findings[0].TransfersPerOp *= 1.3 }, diagnose.Healthy, "known known known", 0},
		"more transfers": {func(r *diagnose.Report) { r.Findings[1].TransfersPerOp *= 2 },
			diagnose.Limited, "known worse known", 0},
		"more waiting": {func(r *diagnose.Report) { r.Findings[0].Model.WaitTicks *= 2 },
			diagnose.Limited, "worse known known", 0},
		"another subject": {func(r *diagnose.Report) { r.Findings[1].Subject = "pricing.Other.n" },
			diagnose.Limited, "known new known", 1},
		"another benchmark": {func(r *diagnose.Report) { r.Findings[1].Run = 1 },
			diagnose.Limited, "known new known", 1},
		"the other party as subject": {func(r *diagnose.Report) {
			r.Findings[1] = finding(0, diagnose.FalseSharing, "pricing.Exchange.count", 0.014, 0, "pricing.Exchange.settled")
		}, diagnose.Healthy, "known known known", 0},
		"barely a finding": {func(r *diagnose.Report) {
			r.Findings = append(r.Findings, finding(0, diagnose.Lock, "pricing.rare", 0.001, 0))
			r.Findings[3].Model.Severity = 1.1
		}, diagnose.Healthy, "known known known slight", 0},
		"cured": {func(r *diagnose.Report) { r.Findings, r.Runs[1].Verdict = r.Findings[:2], diagnose.Healthy },
			diagnose.Healthy, "known known", 1},
		"no longer judged": {func(r *diagnose.Report) { r.Findings, r.Runs[1].Verdict = r.Findings[:2], diagnose.Inconclusive },
			diagnose.Inconclusive, "known known", 0},
		"a new serial benchmark": {func(r *diagnose.Report) { r.Runs = append(r.Runs, diagnose.Run{Verdict: diagnose.Inconclusive}) },
			diagnose.Healthy, "known known known", 0},
		"nothing judged": {func(r *diagnose.Report) { r.Findings, r.Runs = nil, []diagnose.Run{{Verdict: diagnose.Inconclusive}} },
			diagnose.Inconclusive, "", 0},
	} {
		r := accepted()
		test.change(r)
		if err := read(t).Compare(r); err != nil {
			t.Fatal(err)
		}
		var statuses []string
		for _, f := range r.Findings {
			statuses = append(statuses, string(f.Baseline.Status))
		}
		if got := strings.Join(statuses, " "); got != test.statuses || r.Baseline.Verdict != test.verdict || len(r.Baseline.Gone) != test.gone {
			t.Errorf("%s: got %q and %+v", name, got, r.Baseline)
		}
	}
}

func TestAcceptKeepsTheBenchmarksThatWereNotRun(t *testing.T) {
	r := accepted()
	r.Runs, r.Findings = r.Runs[:1], r.Findings[:1]
	b, err := Accept(r, read(t))
	if err != nil {
		t.Fatal(err)
	}
	if got := encoded(t, b); !strings.Contains(got, "indexer") || !strings.Contains(got, "Ledger.mu") || strings.Contains(got, "settled") {
		t.Errorf("got\n%s", got)
	}
}

func TestAcceptKeepsWhatAnInconclusiveRunCouldNotJudge(t *testing.T) {
	r := accepted()
	r.Runs[0].Verdict, r.Findings = diagnose.Inconclusive, r.Findings[2:]
	if b, err := Accept(r, read(t)); err != nil || encoded(t, b) != encoded(t, read(t)) {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestAcceptKeepsComments(t *testing.T) {
	const start = "hotline baseline 1\ncores 64 line 64\n# top\n" + legend + "\n"
	const line = "example.com/shop/pricing  BenchmarkExport/size=8  lock  "
	old, err := parse("f", []byte(start+"# cured\n"+line+"1  1  gone\n# kept\n"+line+"1  1  pricing.Ledger.mu\n# end\n"))
	if err != nil {
		t.Fatal(err)
	}
	r := accepted()
	r.Findings = r.Findings[:1]
	b, err := Accept(r, old)
	if want := start + "# kept\n" + line + "2.9  1320  pricing.Ledger.mu\n# end\n# cured\n"; err != nil || encoded(t, b) != want {
		t.Errorf("got %+v (%v), want\n%s", b, err, want)
	}
}

func TestOnlyTheSameModelledMachineCompares(t *testing.T) {
	r := accepted()
	r.Recording.Runs[0].LineSize = 128
	if err := read(t).Compare(r); err == nil || !strings.Contains(err.Error(), "-cores 64 -line 64") {
		t.Errorf("got %v", err)
	}
	r.Recording.Runs[0].Model = nil
	if _, err := Accept(r, nil); err == nil || !strings.Contains(err.Error(), "-engine model") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := encoded(t, read(t))
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"\n" + strings.ReplaceAll(clean, "\n", " \n\n"),
		strings.TrimSpace(strings.ReplaceAll(clean, "  ", "\t")),
	} {
		if b, err := parse("f", []byte(text)); err != nil || !reflect.DeepEqual(b, read(t)) {
			t.Errorf("%q: got %+v, %v", text, b, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	const start = "hotline baseline 1\ncores 64 line 64\n"
	for text, want := range map[string]string{
		"":                              "empty or cut short",
		"package main\n":                "f:1: not a hotline baseline",
		"\xff\xfeh\x00":                 "UTF-16",
		"hotline baseline 2\n":          "newer hotline",
		"hotline baseline 1\ncores 4\n": "f:2: want the modelled machine",
		start + "p B lock 1\n":          "f:3: want a package",
		start + "p B gc 1 0 s\n":        `"gc" is not a cause`,
		start + "p B lock NaN 0 s\n":    `"NaN" is not a count`,
		start + "<<<<<<< HEAD\n":        "unfinished merge",
		strings.Repeat("#", MaxSize+1):  "larger than the limit",
	} {
		name := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	seed, _ := os.ReadFile(golden)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := parse("f", data)
		if err != nil {
			return
		}
		if again, err := parse("f", []byte(encoded(t, b))); err != nil || len(again.entries) != len(b.entries) {
			t.Errorf("wrote what cannot be read back: %v", err)
		}
	})
}
