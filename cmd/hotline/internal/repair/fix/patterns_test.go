package fix

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

const countersSource = `
-- shop.go --
package shop

import "sync/atomic"

var hits, misses, ids atomic.Int64

func Hit()      { hits.Add(1) }
func Miss()     { misses.Add(1) }
func ID() int64 { return ids.Add(1) }
-- shop_test.go --
package shop

import "testing"

func TestHit(t *testing.T) {
	if Hit(); hits.Load() != 1 {
		t.Fail()
	}
}
`

// contended returns a report with a finding of true sharing for each of some lines of shop.go.
func (p *project) contended(lines ...int) *diagnose.Report {
	run := new(evidence.Run)
	r := &diagnose.Report{Verdict: diagnose.Limited, Runs: p.report.Runs, Recording: &evidence.Recording{Runs: []*evidence.Run{run}}}
	for _, line := range lines {
		stack := run.Intern([]evidence.Frame{{Function: shop + ".f", File: filepath.ToSlash(filepath.Join(p.dir, "shop.go")), Line: line}})
		r.Findings = append(r.Findings, diagnose.Finding{
			Cause: diagnose.TrueSharing, Subject: []string{"hits", "misses", "ids"}[(line-7)%3], Parties: []diagnose.Party{{Stack: stack}},
		})
	}
	return r
}

// rewrite runs a job whose diagnoses are the given reports.
func (p *project) rewrite(timer Prover, reports ...*diagnose.Report) *Result {
	job := Job{Flags: &target.Flags{Dir: p.dir, Bench: "."}, Started: time.Now(), Timer: timer}
	job.Diagnose = func(context.Context, target.Builder) (*diagnose.Report, error) {
		reports = reports[1:]
		return reports[0], nil
	}
	result, err := Run(p.Context(), job, reports[0])
	if err != nil {
		p.Fatal(err)
	}
	return result
}

func TestOneRewriteUncoversTheNext(t *testing.T) {
	t.Parallel()
	p := newProject(t, countersSource)
	// Each change adds a line above the functions.
	result := p.rewrite(always, p.contended(7), p.contended(9), p.contended(11))
	text := p.text(result)
	wantAll(t, text, "stripe hits by CPU", "stripe misses by CPU", "also under -race", "In all, BenchmarkWork is 2.00x", "Left for you",
		"the result of adding to ids is used", "(shop.go:11)")
	if err := result.Write(); err != nil {
		t.Fatal(err)
	}
	twin := newProject(t, countersSource)
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = twin.dir, strings.NewReader(text)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v\n%s\n%s", err, out, text)
	}
	written := snapshot(t, p.dir)
	if d := cmp.Diff(written, snapshot(t, twin.dir)); d != "" || len(written) != 4 {
		t.Errorf("%d files; %s", len(written), d)
	}
}

func TestRewriteMustPassUnderRace(t *testing.T) {
	t.Parallel()
	p := newProject(t, countersSource+`-- race_test.go --
//go:build race

package shop

import "testing"

func TestRace(t *testing.T) { t.Fail() }
`)
	if f := p.rewrite(always, p.contended(7)).Fixes[0]; f.Verified || !strings.Contains(f.Reason, "under -race") {
		t.Errorf("got %+v", f)
	}
}

func TestNewFileIsNotOverwritten(t *testing.T) {
	t.Parallel()
	p := newProject(t, countersSource)
	result := p.rewrite(always, p.contended(7), p.contended())
	p.write("-- stripedcounter.go --\npackage shop\n")
	before := snapshot(t, p.dir)
	if err := result.Write(); err == nil || !cmp.Equal(before, snapshot(t, p.dir)) {
		t.Errorf("Write changed the tree, or gave %v", err)
	}
}
