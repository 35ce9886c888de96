package report_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/pprof"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/web"
)

// seeds returns the JSON of recordings that have every kind of evidence between them.
func seeds(t testing.TB) (all [][]byte) {
	add := func(rec *evidence.Recording) {
		if c := rec.Runs[0].Census; c != nil {
			for i := range min(25, len(c.Moments)) {
				c.Moments[i] = c.Moments[i*len(c.Moments)/25]
			}
			c.Moments = c.Moments[:min(25, len(c.Moments))]
		}
		rec.Sources = nil
		text, err := json.Marshal(rec)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, text)
	}
	for _, start := range []func(int) *reporttest.Sketch{reporttest.Service, reporttest.Benchmark} {
		for _, accounts := range [][]diagnose.Cause{
			{diagnose.FalseSharing, diagnose.TrueSharing, diagnose.Lock}, {diagnose.GC, diagnose.Scheduler, diagnose.Kernel, diagnose.StackGrowth},
			{diagnose.Memory, diagnose.NUMA, diagnose.Unexplained}, {diagnose.Pool, diagnose.NoDemand}, {diagnose.IO, diagnose.Throttling, diagnose.CPUWait},
		} {
			s := start(8)
			for _, account := range accounts {
				s.Lose(account, 0, 1.8)
			}
			made := evidence.Made{Stack: s.Stack("main.build0"), Type: "main.node", Variable: "n"}
			s.Heap = &evidence.HeapUse{Made: []evidence.Made{made}, Live: []evidence.Live{{Made: made, Objects: 1e6, Bytes: 1 << 30}}}
			add(s.Work())
		}
		add(start(4).Serial())
		add(start(4).Uneven())
	}
	for _, name := range []string{"evidence/testdata/v1", "diagnose/testdata/scenarios/mutex", "diagnose/testdata/scenarios/nil-check"} {
		file, err := os.ReadFile(filepath.Join("..", name+".hotline"))
		if err != nil {
			t.Fatal(err)
		}
		rec, err := evidence.Decode(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		add(rec)
	}
	return append(all, []byte(`{"engine":"model","runs":[{"stacks":[[]],"line_size":64,"lines":[{"parties":[{"size":1}],"conflicts":[{"watched":99}]}]}]}`))
}

// show writes a recording in every form, if it opens.
func show(t *testing.T, text []byte) {
	file := bytes.NewBufferString("hotline recording 1\n")
	z, _ := gzip.NewWriterLevel(file, gzip.NoCompression)
	_, _ = z.Write(text)
	z.Close()
	rec, err := evidence.Decode(file)
	if err != nil {
		return
	}
	r, out := report.Of(rec), io.Discard
	for form, err := range map[string]error{
		"text": report.Text(out, r, true), "JSON": json.NewEncoder(out).Encode(r), "Markdown": report.Markdown(out, r),
		"SARIF": report.SARIF(out, r, "/src"), "a page": web.Write(out, r), "a profile": pprof.Write(out, r),
	} {
		if err != nil {
			t.Errorf("as %s: %v", form, err)
		}
	}
}

// FuzzRecordingToReport checks that whatever opens can be diagnosed and shown.
func FuzzRecordingToReport(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) { show(t, text) })
}

// FuzzOddValues does the same, but changes values and not bytes, so that most of
// what it makes still opens.
func FuzzOddValues(f *testing.F) {
	texts := seeds(f)
	for seed := range uint64(300) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		var rec evidence.Recording
		rng := rand.New(rand.NewPCG(seed, 0))
		if err := json.Unmarshal(texts[rng.IntN(len(texts))], &rec); err != nil {
			t.Fatal(err)
		}
		for range 1 + rng.IntN(12) {
			upset(reflect.ValueOf(rec.Runs[0]).Elem(), rng)
		}
		text, _ := json.Marshal(rec) // it came from JSON, and its numbers are finite
		show(t, text)
	})
}

// upset gives an odd value to one thing somewhere inside v.
func upset(v reflect.Value, rng *rand.Rand) {
	if !v.CanSet() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		// Those that are set come first, since they are what the seed is about.
		field := v.Field(rng.IntN(v.NumField()))
		if field.IsZero() {
			field = v.Field(rng.IntN(v.NumField()))
		}
		upset(field, rng)
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if upset(v.Elem(), rng); rng.IntN(8) == 0 {
			v.SetZero()
		}
	case reflect.Slice:
		if v.Len() == 0 || rng.IntN(8) == 0 {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		}
		if upset(v.Index(rng.IntN(v.Len())), rng); rng.IntN(8) == 0 {
			v.SetZero()
		}
	case reflect.Int, reflect.Int64:
		v.SetInt([]int64{0, 0, 1, 2, 3, 1000, -1, v.Int() * 1000, math.MaxInt64}[rng.IntN(9)])
	case reflect.Float64:
		v.SetFloat([]float64{0, 0.5, 1000, -1, 1e-300, 1e300}[rng.IntN(6)])
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.String:
		words := []string{
			"", ".", "runtime.gopark", evidence.ReasonRunning, evidence.ReasonRunnable, evidence.ReasonSend, evidence.ReasonMutex, evidence.ReasonGC,
			string(evidence.AwaitsReply), string(evidence.ShapeCond), string(evidence.ShapeC), string(evidence.ModeFile), string(evidence.ModeTest),
		}
		v.SetString(words[rng.IntN(len(words))])
	}
}
