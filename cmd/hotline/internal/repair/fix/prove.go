package fix

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A Prover decides whether a change is a gain.
type Prover interface {
	// Prove returns the index of the best of t.After, and the evidence for it.
	Prove(ctx context.Context, t Trial) (int, Proof, error)
}

// A Trial is a benchmark, and the ways to build it.
type Trial struct {
	Finding   *diagnose.Finding
	Package   *target.Package
	Benchmark string
	Flags     *target.Flags
	Before    target.Builder
	After     []target.Builder // the smallest change first
	Dir       string           // for temporary files
	Progress  *terminal.Progress
}

// A Proof is the evidence for or against a change.
type Proof struct {
	// Speedup, with its 99% interval, is zero if the change was neither timed nor predicted.
	Speedup  float64 `json:"speedup"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
	Verified bool    `json:"verified"`
	Reason   string  `json:"reason,omitempty"` // why it is not verified
	Caveat   string  `json:"caveat,omitempty"` // what weakens the evidence

	Rounds        int     `json:"rounds,omitempty"`
	NsPerOpBefore float64 `json:"ns_per_op_before,omitempty"`
	NsPerOpAfter  float64 `json:"ns_per_op_after,omitempty"`

	// Predicted says that the speed-up, its range and the times are the model's.
	Predicted bool `json:"predicted,omitempty"`
	// Transfers is set under the model engine.
	Transfers *Transfers `json:"transfers_per_op,omitempty"`
}

// Transfers counts a benchmark's modelled line transfers for each operation.
type Transfers struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

const (
	minRounds, maxRounds = 8, 200

	// worthMore is how much faster a larger change must be to win.
	worthMore = 1.1
)

// Timer is a [Prover] that times before against after in interleaved rounds.
type Timer struct{}

// Prove picks a candidate in one timing and judges it in another, because the
// best of several noisy figures is too good.
func (Timer) Prove(ctx context.Context, t Trial) (int, Proof, error) {
	var after []timing.Variant
	for i, b := range t.After {
		v, err := t.variant(ctx, b, fmt.Sprint("candidate ", i+1))
		if err != nil {
			return 0, Proof{}, err
		}
		after = append(after, v)
	}
	before, err := t.variant(ctx, t.Before, "the unchanged code")
	if err != nil {
		return 0, Proof{}, err
	}
	best := 0
	if len(after) > 1 {
		result, err := t.time(ctx, "comparing candidates", after, timing.Options{Budget: 6 * time.Second, MinRounds: 5, MaxRounds: 16})
		if err != nil {
			return 0, Proof{}, err
		}
		best = choose(result)
	}
	proof, err := t.confirm(ctx, before, after[best])
	return best, proof, err
}

func (t Trial) variant(ctx context.Context, b target.Builder, name string) (timing.Variant, error) {
	t.Progress.Set("%s: building %s", t.Finding.Subject, name)
	bin, err := b.BuildTest(ctx, t.Package, t.Dir)
	if err != nil {
		return timing.Variant{}, err
	}
	procs := 0
	for word := range strings.SplitSeq(t.Flags.CPU, ",") {
		n, _ := strconv.Atoi(strings.TrimSpace(word)) // the diagnosis has checked the list
		procs = max(procs, n)
	}
	return timing.Variant{Name: name, Path: bin.Path, Args: t.Flags.TestArgs(), Dir: t.Package.Dir, Benchmark: t.Benchmark, Procs: procs}, nil
}

func (t Trial) time(ctx context.Context, doing string, variants []timing.Variant, opts timing.Options) (*timing.Result, error) {
	if opts.BenchTime = t.Flags.Benchtime; opts.BenchTime == "" {
		if err := timing.Calibrate(ctx, variants); err != nil {
			return nil, err
		}
	}
	opts.Progress = func(round int, _ timing.Variant) {
		t.Progress.Set("%s: %s, round %d", t.Finding.Subject, doing, round+1)
	}
	return timing.Run(ctx, variants, opts)
}

func choose(r *timing.Result) int {
	best := 0
	for i := 1; i < len(r.Variants); i++ {
		if gain := r.Speedup(best, i, 0.3); gain.Value > worthMore && gain.Low > 1 {
			best = i
		}
	}
	return best
}

func (t Trial) confirm(ctx context.Context, before, after timing.Variant) (Proof, error) {
	result, err := t.time(ctx, "timing", []timing.Variant{before, after},
		timing.Options{Budget: 12 * time.Second, MinRounds: minRounds, MaxRounds: maxRounds, Enough: (*timing.Result).Settled})
	if err != nil {
		return Proof{}, err
	}
	return judge(result), nil
}

func judge(r *timing.Result) Proof {
	j := r.Judge()
	gain := j.Speedup
	p := Proof{
		Speedup: gain.Value, Low: gain.Low, High: gain.High, Rounds: gain.N, Verified: j.Verdict == timing.Faster, Caveat: r.Spoiled(),
		NsPerOpBefore: 1e9 / r.Rate(0, timing.Alpha).Value, NsPerOpAfter: 1e9 / r.Rate(1, timing.Alpha).Value,
	}
	if !p.Verified {
		p.Reason = fmt.Sprintf("no significant gain: %.2fx (99%% interval %.2fx to %.2fx, %d rounds)", gain.Value, gain.Low, gain.High, gain.N)
	}
	return p
}
