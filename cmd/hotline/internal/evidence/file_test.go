package evidence

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func golden(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.hotline")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func unpack(t *testing.T, file []byte) (doc any) {
	_, packed, _ := bytes.Cut(file, []byte("\n"))
	z, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(z).Decode(&doc)
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// The golden file must never be regenerated: it stands for what users have saved.
func TestFormat1OpensWhole(t *testing.T) {
	rec, err := Decode(bytes.NewReader(golden(t)))
	if err != nil {
		t.Fatal(err)
	}
	if run := rec.Runs[0]; run.Benchmark != "BenchmarkExport" || run.Scaling == nil || len(run.Lines) == 0 {
		t.Errorf("the first run is %q, with %d lines", run.Benchmark, len(run.Lines))
	}
	var again bytes.Buffer
	if err := rec.Encode(&again); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(unpack(t, golden(t)), unpack(t, again.Bytes())); diff != "" {
		t.Errorf("reading it changes it (-saved +read):\n%s", diff)
	}
}

func packed(text string) []byte {
	b := bytes.NewBufferString(magic + "1\n")
	z := gzip.NewWriter(b)
	_, _ = io.WriteString(z, text)
	z.Close()
	return b.Bytes()
}

func TestDamageIsNamed(t *testing.T) {
	whole := golden(t)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-6] ^= 1
	run := func(fields string) []byte { return packed(`{"engine":"sample","runs":[{` + fields + `}]}`) }
	for want, file := range map[string][]byte{
		"cut short":          whole[:len(whole)/2],
		"invalid checksum":   flipped,
		"newer hotline":      bytes.Replace(whole, []byte(" 1\n"), []byte(" 2\n"), 1),
		"has no version":     []byte(magic + "x\n"),
		"holds no run":       packed(`{}`),
		"run 0 is missing":   packed(`{"engine":"sample","runs":[null]}`),
		"frame 3 of 0":       run(`"stacks":[[3]]`),
		"stack 7 of 0":       run(`"census":{"waits":[{"stack":7}]}`),
		"outside its line":   run(`"line_size":64,"lines":[{"parties":[{"offset":64}]}]`),
		"a missing party":    run(`"line_size":64,"lines":[{"conflicts":[{"writer":1}]}]`),
		"fewer than two":     run(`"scaling":{}`),
		"cannot unmarshal":   run(`"cpus":"two"`),
		"not a hotline reco": []byte("PK\x03\x04"),
	} {
		if _, err := Decode(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
	if _, err := Decode(strings.NewReader("")); !errors.Is(err, ErrNotRecording) {
		t.Errorf("an empty file: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(golden(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rec, err := Decode(bytes.NewReader(file)); err == nil {
			if err := rec.Encode(io.Discard); err != nil {
				t.Error(err)
			}
		}
	})
}
