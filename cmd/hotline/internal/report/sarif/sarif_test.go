package sarif

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/golden"
)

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
	golden.Check(t, "log.sarif", got.String())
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
