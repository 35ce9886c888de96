package cli

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestOutputsReplaceNoOtherFile(t *testing.T) {
	t.Chdir(t.TempDir())
	const content = "BenchmarkX 1 2 ns/op\nBenchmarkX-2 1 1 ns/op\n"
	self, err := os.Executable()
	if err := errors.Join(err, os.WriteFile("in", []byte(content), 0o666), os.WriteFile("a.go", nil, 0o666), os.Link("in", "same")); err != nil {
		t.Fatal(err)
	}
	stdin, err := os.Open("in")
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	for args, want := range map[string]string{
		"scale -html in in":     "replace the input in",
		"scale -html=./same in": "replace the input in",
		"scale -html in -":      "replace the standard input",
		"scale -url http://localhost:1 -body @in -save in": "replace the input @in",
		"report -save in in":                   "replace the input in",
		"run -pprof in ./program -config=in":   "replace the input in",
		"gate -base i* -canary x -markdown in": "replace the input i*",
		"test -html new -save ./new":           "replace the output of -html",
		"test -write-baseline new -sarif new":  "replace the file of -write-baseline",
		"test -cpuprofile new -pprof new":      "replace the file of -cpuprofile",
		"fix -bench . -html a.go":              "replace Go source",
		"attach -save SELF 4194305":            "replace a Go program",
		"probe -html missing/new":              "there is no directory missing",
		"vet -sarif .":                         "that is a directory",
	} {
		words := strings.Fields(args)
		if i := slices.Index(words, "SELF"); i >= 0 {
			words[i] = self
		}
		var out strings.Builder
		if status := Main(words, stdin, &out, &out); status != exitError || !strings.Contains(out.String(), want) {
			t.Errorf("%s: status %d, want 2 and %q in:\n%s", args, status, want, &out)
		}
	}
	for range 2 {
		var out strings.Builder
		if status := Main(strings.Fields("scale -html page in"), nil, &out, &out); status != exitDone {
			t.Errorf("an output of its own: status %d:\n%s", status, &out)
		}
	}
	if got, _ := os.ReadFile("in"); string(got) != content {
		t.Errorf("the input now holds %.40q", got)
	}
}

func TestEveryOutputFlagIsVerified(t *testing.T) {
	for _, c := range commands() {
		fs := flag.NewFlagSet(c.name, flag.ContinueOnError)
		c.setup(fs)
		fs.VisitAll(func(f *flag.Flag) {
			writes := strings.Contains(f.Usage, "`file`") && (strings.Contains(f.Usage, "write ") || strings.Contains(f.Usage, "save "))
			if writes != slices.Contains(outputNames, f.Name) {
				t.Errorf("%s -%s: its usage and outputNames disagree on whether it writes a file", c.name, f.Name)
			}
		})
	}
}
