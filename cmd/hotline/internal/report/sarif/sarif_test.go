package sarif

import (
	"bytes"
	"flag"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func TestGolden(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the golden file has Unix paths")
	}
	var got bytes.Buffer
	err := Write(&got, "/src/my shop", []Rule{{ID: "a", Summary: "First"}, {ID: "b", Summary: "Second", Help: "Pad it."}}, []Result{
		{
			Rule: "b", Message: "f[T](x) is <hot>", Fingerprint: "shop.T.n",
			At:      Location{File: "/src/my shop/p/a#1.go", Line: 3, Column: 2},
			Related: []Location{{File: "/go/src/sync/mutex.go", Line: 9, Message: "read here"}, {}},
			Fixes:   []Fix{{Title: "Pad", Edits: []Edit{{"p/a.go", 10, 12, "56"}, {"p/a.go", 20, 20, "x"}}}},
		},
		{Rule: "a", Level: "note", Message: "nowhere"},
	})
	if err != nil {
		t.Fatal(err)
	}
	const golden = "testdata/log.sarif"
	if *update {
		if err := os.WriteFile(golden, got.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Error(diff)
	}
}

// A null list of results means that the tool did not run.
func TestNoResultsIsAnEmptyList(t *testing.T) {
	var got strings.Builder
	if err := Write(&got, "/src", nil, nil); err != nil || !strings.Contains(got.String(), `"results": []`) {
		t.Errorf("got %s, %v", got.String(), err)
	}
}

func TestUnknownRule(t *testing.T) {
	if err := Write(io.Discard, "/src", nil, []Result{{Rule: "x"}}); err == nil {
		t.Error("no error")
	}
}
