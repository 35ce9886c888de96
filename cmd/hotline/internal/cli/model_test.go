package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func wantStatus(t *testing.T, status int, want string, args ...string) {
	t.Helper()
	var out strings.Builder
	if got := Main(args, nil, &out, &out); got != status || !strings.Contains(out.String(), want) {
		t.Errorf("%q: status %d, want %d and %q in:\n%s", args, got, status, want, &out)
	}
}

func TestEngineFlags(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, args := range map[string][]string{
		"want sample or model":             {"-engine", "guess"},
		"-cores is for -engine model":      {"-engine", "sample", "-cores", "8"},
		"-method is for -engine sample":    {"-cores", "8", "-method", "perf"},
		"cannot be 0":                      {"-cores", "0"},
		"from 2 to 256":                    {"-cores", "1000"},
		"make it by adding -write-baselin": {"-baseline", missing},
		"neither a file nor one of x86":    {"-machine", missing},
		"not the output of 'hotline probe": {"-machine", "model_test.go"},
		"needs a file":                     {"-write-baseline"},
		"name different files":             {"-baseline", "a", "-write-baseline=b"},
		"not a hotline baseline":           {"-write-baseline", "model_test.go"},
		"is for -cores 64 -line 64":        {"-baseline", "../diagnose/baseline/testdata/v1.baseline", "-line", "128"},
	} {
		wantStatus(t, exitError, want, append([]string{"test"}, args...)...)
	}
}

func TestBaselineGate(t *testing.T) {
	dir := t.TempDir()
	file, saved, log := filepath.Join(dir, "baseline"), filepath.Join(dir, "saved"), filepath.Join(dir, "sarif")
	test := func(flags ...string) []string {
		return append([]string{"test", "-C", "../engine/model/testdata", "-benchtime", "50ms", "./sharing", "-check"}, flags...)
	}
	wantStatus(t, exitDone, "nothing is new", test("-cores", "8", "-bench", "Mutex", "-write-baseline", file)...)
	wantStatus(t, exitCheckFailed, "new     true sharing  sharing.BenchmarkCounter.served",
		test("-bench", "Mutex|Counter", "-seed", "7", "-baseline", file, "-save", saved, "-sarif", log)...)

	var sarif struct {
		Runs []struct {
			Results []struct {
				RuleID, Level string
				Locations     []json.RawMessage
			}
		}
	}
	data, _ := os.ReadFile(log)
	if err := json.Unmarshal(data, &sarif); err != nil {
		t.Fatal(err)
	}
	levels := map[string]string{}
	for _, r := range sarif.Runs[0].Results {
		if levels[r.RuleID] = r.Level; !strings.Contains(string(r.Locations[0]), "sharing/sharing_test.go") {
			t.Errorf("%s is at %s", r.RuleID, r.Locations[0])
		}
	}
	if len(levels) != 2 || levels["lock"] != "note" || levels["true-sharing"] != "error" {
		t.Errorf("SARIF levels: %v", levels)
	}

	wantStatus(t, exitCheckFailed, "modelled on 8 cores", "report", "-check", saved)
	wantStatus(t, exitDone, "wrote", "report", "-baseline", file, "-write-baseline", saved)
	wantStatus(t, exitDone, "nothing is new", "report", "-check", "-baseline", file, saved)
}
