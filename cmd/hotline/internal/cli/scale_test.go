package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScaleCommandLine(t *testing.T) {
	const results = "../experiment/scale/testdata/large.txt"
	page := filepath.Join(t.TempDir(), "scale.html")
	for _, tc := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{results, "-predict", "24", "-html", page}, 0, "Interpolated to 24 CPUs"},
		{[]string{"-json", "-bench", "Get", results}, 0, `"best": "16"`},
		{[]string{"-bench", "Put", results}, 2, "no result matches"},
		{[]string{results, "-html", filepath.Join(page, "below")}, 2, "there is no directory"},
		{nil, 2, "give -bench REGEXP"},
		{[]string{"."}, 2, "add -bench"},
		{[]string{"missing.txt"}, 2, "no such file"},
		{[]string{"-cpu", "1,2", results}, 2, "-cpu does not apply to result files"},
		{[]string{"-cpu", "0", "-bench", "."}, 2, "from 1 to 8192"},
		{[]string{"-benchtime", "5", "-bench", "."}, 2, "want a duration"},
		{[]string{"-race", "-bench", "."}, 2, "-race cannot be used"},
		{[]string{"-tags", "x", "--", "true"}, 2, "-tags does not apply to a command"},
		{[]string{"-rate", "no group", "--", "true"}, 2, "in parentheses"},
		{[]string{"-cpu", "1,2", "--", "no-such-program"}, 2, "not found"},
		{[]string{"-cpu", "1,2", "--", "go", "run", "."}, 2, "is not a main package: measure"},
		{[]string{"--"}, 2, "no command follows"},
	} {
		var out strings.Builder
		if status := Main(append([]string{"scale"}, tc.args...), nil, &out, &out); status != tc.status || !strings.Contains(out.String(), tc.want) {
			t.Errorf("%q: status %d, want %d and %q in:\n%s", tc.args, status, tc.status, tc.want, &out)
		}
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "<h2>BenchmarkGet</h2>") {
		t.Errorf("the page lacks its benchmark (%v)", err)
	}
}
