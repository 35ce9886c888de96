package target

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func ownFlags() (*flag.FlagSet, *bool) {
	fs := flag.NewFlagSet("test", flag.ContinueOnError)
	fs.Int("cores", 0, "")
	return fs, fs.Bool("json", false, "")
}

func TestParseTest(t *testing.T) {
	fs, json := ownFlags()
	var got Flags
	args := "-bench Get ./a --json -tags x,y -trimpath ./b -test.run=TestA -short -timeout 5s -cores 8 -C dir -cpu 1,4 -args -json ./c"
	packages, err := got.ParseTest(fs, strings.Fields(args))
	want := Flags{
		Dir: "dir", Bench: "Get", Run: "TestA", CPU: "1,4", Args: []string{"-json", "./c"},
		Build: []string{"-tags=x,y", "-trimpath=true"}, Test: []string{"-test.short=true", "-test.timeout=5s"},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Flags{})); err != nil || diff != "" || !*json || strings.Join(packages, " ") != "./a ./b" {
		t.Errorf("error %v, json %v, packages %q, flags (-want +got):\n%s", err, *json, packages, diff)
	}
}

func TestProfilesGoWhereGoTestPutsThem(t *testing.T) {
	cwd := t.TempDir()
	t.Chdir(cwd)
	if err := os.MkdirAll("sub/out", 0o777); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"-cpuprofile c ./sub":            ".",
		"-trace t -outputdir sub/out":    "sub/out",
		"-outputdir out -C sub -trace t": "sub/out",
		"-artifacts -C sub":              "sub",
	} {
		var f Flags
		fs, _ := ownFlags()
		if _, err := f.ParseTest(fs, strings.Fields(args)); err != nil || f.testFlag("outputdir") != filepath.Join(cwd, want) {
			t.Errorf("%s: flags %q (%v), want the directory %s", args, f.Test, err, want)
		}
	}
}

func TestParseRunStopsAtTheProgram(t *testing.T) {
	fs, json := ownFlags()
	var f Flags
	program, err := f.ParseRun(fs, strings.Fields("-tags x ./server -json -race"))
	if err != nil || *json || strings.Join(program, " ") != "./server -json -race" || len(f.Build) != 1 {
		t.Errorf("error %v, json %v, program %q, flags %+v", err, *json, program, f)
	}
}

func TestBadFlagsSayWhy(t *testing.T) {
	for args, want := range map[string]string{
		"-race":              "would measure the detector",
		"-coverprofile=c":    "coverage counters",
		"-fuzz X":            "other processes",
		"-c":                 "has to run the code",
		"-exec wrap":         "start the program itself",
		"-bench":             "needs an argument",
		"-bench (":           "-bench: error parsing regexp",
		"-cores many":        `invalid value "many" for flag -cores`,
		"-update":            "follow -args",
		"-benchtime 3":       "such as 2s",
		"-trace missing/t":   "there is no directory",
		"-count=0":           "positive number",
		"-cpu 1,x":           "positive numbers",
		"-benchtime=100000y": "such as 2s",
	} {
		fs, _ := ownFlags()
		if _, err := new(Flags).ParseTest(fs, strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", args, err, want)
		}
	}
}

func FuzzParseTest(f *testing.F) {
	f.Add("-bench . -- -x - --- -=")
	f.Fuzz(func(t *testing.T, line string) {
		fs, _ := ownFlags()
		packages, _ := new(Flags).ParseTest(fs, strings.Split(line, " "))
		for _, p := range packages {
			if isFlag(p) {
				t.Errorf("%q would reach the go command as a flag", p)
			}
		}
	})
}

func TestTimedBenchmarks(t *testing.T) {
	const result = "\x16=== NAME  \n"
	output := "BenchmarkFake 1 1 ns/op\n\x16=== RUN   BenchmarkA\n\x16=== RUN   BenchmarkA/n=1\n" + result + "noise\x16=== RUN   BenchmarkA/n-2\n" + result +
		"\x16=== RUN   BenchmarkAB\n" + result + "\x16=== RUN   BenchmarkPartlyMatched\n\x16=== RUN   BenchmarkSkipped\n\x16--- SKIP: BenchmarkSkipped\n"
	if diff := cmp.Diff([]string{"BenchmarkA/n=1", "BenchmarkA/n-2", "BenchmarkAB"}, timedBenchmarks(output)); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutProfiles(t *testing.T) {
	f := &Flags{Test: []string{"-test.cpuprofile=cpu", "-test.short=true", "-test.trace=a=b"}}
	if got := f.WithoutProfiles().Test; !cmp.Equal(got, []string{"-test.short=true"}) || len(f.Test) != 3 {
		t.Errorf("got %q, and left %q", got, f.Test)
	}
}
