package report

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

var recordings = map[string]string{
	"demo":      "../evidence/testdata/v1.hotline",
	"mutex":     "../diagnose/testdata/scenarios/mutex.hotline",
	"nil-check": "../diagnose/testdata/scenarios/nil-check.hotline",
}

func recorded(t testing.TB, name string) *evidence.Recording {
	data, err := os.ReadFile(recordings[name])
	if err != nil {
		t.Fatal(err)
	}
	rec, err := evidence.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func TestReportsOfRecordings(t *testing.T) {
	for name := range recordings {
		r := Of(recorded(t, name))
		for ext, write := range map[string]func(io.Writer) error{
			".txt":  func(w io.Writer) error { return Text(w, r, false) },
			".json": func(w io.Writer) error { return JSON(w, r) },
		} {
			var got bytes.Buffer
			if err := write(&got); err != nil {
				t.Fatal(err)
			}
			golden.Check(t, name+ext, got.Bytes())
		}
	}
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	rec := recorded(t, "nil-check")
	run := rec.Runs[0]
	run.Program += "\x1b[2J"
	run.AddBlindSpot("\x1b[2J")
	for i := range run.Frames {
		run.Frames[i].Function += "\x1b[2J"
	}
	var out strings.Builder
	if err := Text(&out, Of(rec), false); err != nil || strings.Contains(out.String(), "\x1b") {
		t.Errorf("error %v, text %q", err, out.String())
	}
}
