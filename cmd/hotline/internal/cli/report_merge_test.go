package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestReportMergesRecordings(t *testing.T) {
	dir := t.TempDir()
	var subject string
	// One process has the lock twice, another once, and a third is healthy.
	for i, c := range []struct {
		host string
		lost float64
	}{{"a", 2}, {"a", 3}, {"b", 2}, {"c", 0}} {
		s := reporttest.Service(8)
		if c.lost > 0 {
			subject = s.Lose(diagnose.Lock, 1, c.lost)
		}
		rec := s.Work()
		s.Instance = &evidence.Instance{Host: c.host, PID: 7, End: time.Date(2027, 1, 15, 3, 10*i, 0, 0, time.UTC)}
		rec.Sources = map[string]map[int]string{"/src/app/app.go": {1: "the code on " + c.host}, "/src/same.go": {i + 1: "x"}}
		var data bytes.Buffer
		if rec.Encode(&data) != nil || os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".hotline")), data.Bytes(), 0o644) != nil {
			t.Fatal("cannot save a recording")
		}
	}
	report := func(status int, args ...string) string {
		var out strings.Builder
		if got := Main(append([]string{"report"}, args...), nil, &out, &out); got != status {
			t.Fatalf("%v: status %d: %s", args, got, &out)
		}
		return out.String()
	}
	saved := filepath.Join(t.TempDir(), "all")
	var r diagnose.Report
	if err := json.Unmarshal([]byte(report(exitDone, "-json", "-save", saved, dir, filepath.Join(dir, "0.hotline"))), &r); err != nil {
		t.Fatal(err)
	}
	if len(r.Runs) != 4 || len(r.Recurring) != 1 {
		t.Fatalf("%d runs, and recurring %+v", len(r.Runs), r.Recurring)
	}
	c := r.Recurring[0]
	if c.Subject != subject || fmt.Sprint(c.Runs) != "[1 0 2]" || c.Processes != 2 || c.Hosts != 2 || c.CPUs < 4.5 || c.CPUs > 5.5 || c.Last.Sub(c.First) != 20*time.Minute {
		t.Errorf("recurring %+v", c)
	}
	text := report(exitCheckFailed, "-check", saved)
	for _, want := range []string{"3 limited, 0 inconclusive, 1 healthy", "Jan 15 03:00 to 03:20", "process 7 on a, Jan 15 03:10:00 UTC"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if rec, err := load(t.Context(), []string{saved}); err != nil || len(rec.Sources) != 1 || len(rec.Sources["/src/same.go"]) != 4 {
		t.Errorf("want only the source on which all agree: %v", err)
	}
	if text := report(exitError, t.TempDir()); !strings.Contains(text, "without recordings") {
		t.Error(text)
	}
}
