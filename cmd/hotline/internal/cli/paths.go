package cli

import (
	"debug/buildinfo"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
)

// outputNames are the flags, of any command, that name a file to write.
var outputNames = []string{"html", "markdown", "pprof", "record", "sarif", "save", "save-base", "save-canary"}

// otherOutputs name files that are written too, and checked where they are read.
var otherOutputs = []string{"baseline", "write-baseline", "blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"}

// verifyOutputs catches, before a measurement has been spent on it, an output
// that cannot be written or that would replace another of the command's files.
func verifyOutputs(fs *flag.FlagSet, args []string, std stdio) error {
	var outputs []*flag.Flag
	fs.Visit(func(f *flag.Flag) {
		if slices.Contains(outputNames, f.Name) && f.Value.String() != "" {
			outputs = append(outputs, f)
		}
	})
	for i, f := range outputs {
		d, err := atomicfile.Check(f.Value.String())
		if err != nil {
			return fmt.Errorf("-%s %s: %w", f.Name, f.Value, err)
		}
		lost := replaced(d, args, std)
		for _, other := range outputs[:i] {
			if d.Replaces(other.Value.String()) {
				lost = "the output of -" + other.Name
			}
		}
		if lost != "" {
			return fmt.Errorf("-%s %s: that would replace %s; name another file", f.Name, f.Value, lost)
		}
	}
	return nil
}

// replaced describes the file that writing to d would lose, if the command may
// need it. Any word of the command line may name an input, a target's arguments too.
func replaced(d atomicfile.Destination, args []string, std stdio) string {
	path, exists := d.Existing()
	for i, word := range args {
		var name string // of the flag that word may belong to
		if strings.HasPrefix(word, "-") {
			name, word, _ = strings.Cut(word, "=")
		} else if i > 0 && strings.HasPrefix(args[i-1], "-") {
			name = args[i-1]
		}
		switch name = strings.TrimLeft(name, "-"); {
		case word == "" || slices.Contains(outputNames, name) || name == "bench" || name == "run":
		case slices.Contains(otherOutputs, name) && d.Replaces(word):
			return "the file of -" + name
		case exists:
			matches, _ := filepath.Glob(word) // most words are no pattern
			if slices.ContainsFunc(append(matches, word, strings.TrimPrefix(word, "@")), d.Replaces) {
				return "the input " + word
			}
		}
	}
	if !exists {
		return ""
	}
	if in, ok := std.in.(*os.File); ok {
		read, _ := in.Stat() // nil is the same as no file
		if written, _ := os.Stat(path); os.SameFile(read, written) {
			return "the standard input"
		}
	}
	// A package or a PID names its files without spelling them out.
	if base := filepath.Base(path); filepath.Ext(base) == ".go" || slices.Contains([]string{"go.mod", "go.sum", "go.work"}, base) {
		return "Go source"
	}
	if _, err := buildinfo.ReadFile(path); err == nil {
		return "a Go program"
	}
	return ""
}
