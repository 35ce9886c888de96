package watch

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// window returns a diagnosis of 4 CPUs with an account of some size, which holds a
// finding unless subject is empty.
func window(account diagnose.Cause, cpus float64, subject string) *diagnose.Report {
	rows := []diagnose.Row{{Account: account, CPUs: cpus, Low: cpus * 0.9}, {Account: diagnose.Work, CPUs: 4 - cpus, Low: 4 - cpus}}
	r := &diagnose.Report{Runs: []diagnose.Run{{Ledger: &diagnose.Ledger{CPUs: 4, Rows: rows}}}}
	if subject != "" {
		r.Findings = []diagnose.Finding{{Cause: account, Subject: subject, CPUs: cpus}}
	}
	return r
}

// replay gives a history the same window for some minutes. Each close look finds closer.
func replay(h *history, now *time.Time, minutes int, light, closer *diagnose.Report) (looks, saved int) {
	for end := now.Add(time.Duration(minutes) * time.Minute); now.Before(end); *now = now.Add(8 * time.Second) {
		if h.addWindow(light, *now) {
			saved++
		}
		if h.wantsCloseLook(*now) {
			h.beginCloseLook()
			h.endCloseLook(closer, *now)
			looks++
		}
	}
	return looks, saved
}

func TestLooksCloserOnlyWhenAnAccountGrows(t *testing.T) {
	var h history
	now := time.Now()
	for _, step := range []struct {
		what          string
		minutes       int
		light, closer *diagnose.Report
		looks, saved  int
		findings      map[key]float64
	}{
		{"work alone", 30, window(diagnose.GC, 0.1, ""), nil, 0, 0, nil},
		{"an account grows and stays", 30, window(diagnose.Kernel, 1, ""), window(diagnose.Kernel, 1, ""), 1, 0, nil},
		{"a finding", 5, window(diagnose.Lock, 2, "main.put"), window(diagnose.Lock, 2, "main.mu"), 1, 1, map[key]float64{{diagnose.Lock, "main.mu"}: 2}},
		{"it shrinks", 1, window(diagnose.Lock, 1.5, "main.put"), nil, 0, 0, map[key]float64{{diagnose.Lock, "main.mu"}: 1.5}},
		{"it lasts", 20, window(diagnose.Lock, 2, "main.put"), window(diagnose.Lock, 2, "main.mu"), 2, 2, map[key]float64{{diagnose.Lock, "main.mu"}: 2}},
		{"another lock", 1, window(diagnose.Lock, 2, "main.get"), nil, 1, 1, map[key]float64{{diagnose.Lock, "main.get"}: 2}},
		{"it ends", 1, window(diagnose.Lock, 0.1, ""), nil, 0, 0, nil},
	} {
		looks, saved := replay(&h, &now, step.minutes, step.light, step.closer)
		if got := h.findings(); looks != step.looks || saved != step.saved || !maps.Equal(got, step.findings) {
			t.Errorf("%s: %d close looks, %d windows saved and findings %v; want %d, %d and %v", step.what, looks, saved, got, step.looks, step.saved, step.findings)
		}
	}
}

func TestFruitlessLooksBecomeRare(t *testing.T) {
	var h history
	now, looks := time.Now(), 0
	for range 20 {
		n, _ := replay(&h, &now, 1, window(diagnose.Kernel, 2, ""), window(diagnose.Kernel, 2, ""))
		replay(&h, &now, 2, window(diagnose.Kernel, 0, ""), nil)
		looks += n
	}
	if looks < 5 || looks > 10 {
		t.Errorf("%d close looks in an hour of 20 harmless bursts", looks)
	}
}

func recording(program string, second int) *evidence.Recording {
	at := time.Date(2027, 1, 15, 3, 0, second, 0, time.UTC)
	return &evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{{Program: program, Instance: &evidence.Instance{PID: 7, End: at}}}}
}

func TestRing(t *testing.T) {
	dir := t.TempDir()
	old := time.Now().Add(-time.Hour)
	for _, name := range []string{"mine.hotline", ".hotline-AAAAAAAA"} {
		if os.WriteFile(filepath.Join(dir, name), make([]byte, 2000), 0o644) != nil || os.Chtimes(filepath.Join(dir, name), old, old) != nil {
			t.Fatal("cannot write", name)
		}
	}
	r, err := openRing(dir, 600) // three recordings
	if err != nil {
		t.Fatal(err)
	}
	// The same second comes twice, and then the clock is set back.
	for _, second := range []int{10, 11, 12, 13, 13, 1} {
		if _, err := r.save(recording("../a b\n\xff", second)); err != nil {
			t.Fatal(err)
		}
	}
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		names = append(names, strings.TrimPrefix(e.Name(), "20270115T0300"))
	}
	if want := []string{"01Z-.._a_b__-7.hotline", "13Z-.._a_b__-7.hotline", "13Z-.._a_b__-7_2.hotline", "mine.hotline"}; !slices.Equal(names, want) {
		t.Errorf("kept %q, want %q", names, want)
	}
	if _, err := openRing(filepath.Join(dir, "mine.hotline"), 600); err == nil || !strings.Contains(err.Error(), "-dir") {
		t.Errorf("a file for a directory gave %v", err)
	}
}

func TestSeriesAreBounded(t *testing.T) {
	r := window(diagnose.Lock, 2, "")
	for i := range 50 {
		r.Findings = append(r.Findings, diagnose.Finding{Cause: diagnose.Lock, Subject: fmt.Sprint(i%48, strings.Repeat("é", 5000), i), CPUs: float64(i)})
	}
	var h history
	h.addWindow(r, time.Now())
	w := &Watcher{board: newBoard()}
	w.board.set(candidate{name: "web"}, &h, nil)
	page := httptest.NewRecorder()
	w.Server().Handler.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	if n := strings.Count(page.Body.String(), "hotline_finding_cpus{"); n != maxFindings || page.Body.Len() > 4000 {
		t.Errorf("%d findings in %d bytes", n, page.Body.Len())
	}
}

func TestProfileRequests(t *testing.T) {
	handler := (&Watcher{board: newBoard()}).Server().Handler
	for query, want := range map[string]int{"seconds=1": http.StatusOK, "seconds=0": 400, "seconds=121": 400, "seconds=x": 400, "pid=-1": 400} {
		page := httptest.NewRecorder()
		if handler.ServeHTTP(page, httptest.NewRequest("GET", "/debug/pprof/profile?"+query, nil)); page.Code != want {
			t.Errorf("%s: status %d, want %d: %s", query, page.Code, want, page.Body)
		}
	}
}
