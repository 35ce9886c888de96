// Package golden compares a test's output with a file in its testdata
// directory. "go test -update" rewrites the files.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Updating reports whether the -update flag is set.
func Updating() bool { return *update }

// Check fails the test unless got equals the text in testdata/name.
func Check[T ~string | ~[]byte](t testing.TB, name string, got T) {
	t.Helper()
	want := string(File(t, name, []byte(got)))
	if want == string(got) {
		return
	}
	wantLines, gotLines := strings.SplitAfter(want, "\n"), strings.SplitAfter(string(got), "\n")
	same := 0
	for same < min(len(wantLines), len(gotLines)) && wantLines[same] == gotLines[same] {
		same++
	}
	excerpt := func(lines []string) string { return strings.Join(lines[same:min(same+5, len(lines))], "") }
	t.Errorf("testdata/%s differs from line %d on; to see it all, run the test with -update and then git diff\ngot:\n%s\nwant:\n%s",
		name, same+1, excerpt(gotLines), excerpt(wantLines))
}

// File returns the content of testdata/name, which -update first replaces with
// current. It is for formats whose bytes may vary, such as compressed ones.
func File(t testing.TB, name string, current []byte) []byte {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, current, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
