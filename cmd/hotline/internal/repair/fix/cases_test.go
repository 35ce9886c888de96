package fix

import (
	"bytes"
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

var realCases = flag.Bool("cases", false, "fix published libraries, and time the fixes against plain padding (slow)")

const pad = "\n_ [128]byte\n"

// plainPadding is what one would do by hand in each case: the package, and
// pairs of old and new text.
var plainPadding = map[string][]string{
	"fs-cmap-shards":        {"github.com/orcaman/concurrent-map/v2", "guards access to internal map.", pad},
	"fs-diodes-indexes":     {"code.cloudfoundry.org/go-diodes", "\twriteIndex uint64\n\treadIndex  uint64\n", pad + "writeIndex uint64" + pad + "readIndex uint64" + pad},
	"fs-expvar-ints":        {"expvar", "type Int struct {\n\ti atomic.Int64", "type Int struct {\ni atomic.Int64" + pad},
	"fs-fastcache-nilcheck": {"github.com/VictoriaMetrics/fastcache", "type Cache struct {", "type Cache struct {" + pad},
	"fs-gometrics-counters": {"github.com/rcrowley/go-metrics", "\tcount int64\n}\n\n// Clear sets", "count int64" + pad + "}\n\n// Clear sets", "StandardCounter{0}", "StandardCounter{}"},
	"fs-keymutex-stripes":   {"k8s.io/utils/keymutex", "[]sync.Mutex", "[]struct{sync.Mutex; _ [128]byte}"},
	"fs-randv2-pcg":         {"math/rand/v2", "\tlo uint64\n}", "lo uint64" + pad + "}", "&PCG{seed1, seed2}", "&PCG{hi: seed1, lo: seed2}"},
	"fs-statsd-telemetry":   {"github.com/DataDog/datadog-go/v5/statsd", "\ttotalMetricsGauge        uint64\n", "totalMetricsGauge uint64" + pad},
}

func TestRealCases(t *testing.T) {
	if !*realCases {
		t.Skip("it measures time; pass -cases")
	}
	for name, plain := range plainPadding {
		t.Run(name, func(t *testing.T) {
			flags := target.Flags{Dir: filepath.Join("../../../../../../shared/cases", name), Bench: "."}
			if _, err := os.Stat(flags.Dir); err != nil {
				t.Skip(err)
			}
			started := time.Now()
			rec, err := engine.Test(t.Context(), nil, engine.Options{Flags: flags})
			if err != nil {
				t.Fatal(err)
			}
			rival := &versus{T: t, plain: plain}
			result, err := Run(t.Context(), Job{Flags: &flags, Prover: rival}, diagnose.Diagnose(rec))
			if err != nil {
				t.Fatal(err)
			}
			var text strings.Builder
			if err := result.WriteText(&text, ""); err != nil {
				t.Fatal(err)
			}
			t.Logf("%.0f s for the fix\n%s", (time.Since(started) - rival.spent).Seconds(), &text)
			if len(result.Fixes) == 0 || !result.Fixes[0].Verified {
				t.Error("no verified fix")
			}
		})
	}
}

// versus is a Timer that goes on to time its first choice against plain padding.
type versus struct {
	*testing.T
	plain []string
	spent time.Duration
}

func (v *versus) Prove(ctx context.Context, t Trial) (int, Proof, error) {
	best, proof, err := Timer{}.Prove(ctx, t)
	if err != nil || !proof.Verified || v.spent > 0 {
		return best, proof, err
	}
	defer func(start time.Time) { v.spent = time.Since(start) }(time.Now())
	var variants []timing.Variant
	for _, b := range []target.Builder{t.Before, t.After[best], v.plainBuilder(t)} {
		variant, err := t.variant(ctx, b, "a variant")
		if err != nil {
			v.Fatal(err)
		}
		variants = append(variants, variant)
	}
	r, err := t.time(ctx, "", variants, timing.Options{MinRounds: 10, MaxRounds: 10})
	if err != nil {
		v.Fatal(err)
	}
	ratio := r.Speedup(2, 1, 0.05)
	v.Logf("the fix gains %.2fx and plain padding %.2fx: %.0f%% (%.0f to %.0f)",
		r.Speedup(0, 1, timing.Alpha).Value, r.Speedup(0, 2, timing.Alpha).Value, 100*ratio.Value, 100*ratio.Low, 100*ratio.High)
	if ratio.Value < 0.8 {
		v.Error("that is under 80%")
	}
	return best, proof, nil
}

func (v *versus) plainBuilder(t Trial) target.Builder {
	s := &session{Job: Job{Flags: t.Flags}, Result: new(Result), dir: v.TempDir()}
	if err := s.load(v.Context()); err != nil {
		v.Fatal(err)
	}
	contents := map[string][]byte{}
	for _, name := range s.tree.Find(v.plain[0]).GoFiles {
		src, _ := os.ReadFile(name)
		if edited := []byte(strings.NewReplacer(v.plain[1:]...).Replace(string(src))); !bytes.Equal(src, edited) {
			contents[name] = edited
		}
	}
	b, err := s.stage.builder(s.tree.With(contents))
	if err != nil || len(contents) == 0 {
		v.Fatalf("the plain padding changed %d files: %v", len(contents), err)
	}
	return b
}
