// Package excerpt copies source lines into a recording, so that its report can show them on any machine.
package excerpt

import (
	"cmp"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	sourceContext = 4 // lines on each side
	hotStacks     = 40
	maxSourceSize = 4 << 20
)

// Add copies into a recording the source around its parties, its locks
// and its hottest code, as far as the files are on this machine.
func Add(rec *evidence.Recording) {
	files := map[string][]string{}
	add := func(run *evidence.Run, f evidence.Frame) {
		lines, ok := files[f.File]
		if !ok {
			lines = readSource(f.File)
			files[f.File] = lines
		}
		learnPackageName(run, f, lines)
		for n := max(1, f.Line-sourceContext); n <= min(len(lines), f.Line+sourceContext); n++ {
			if rec.Sources == nil {
				rec.Sources = map[string]map[int]string{}
			}
			if rec.Sources[f.File] == nil {
				rec.Sources[f.File] = map[int]string{}
			}
			rec.Sources[f.File][n] = strings.TrimSuffix(lines[n-1], "\r")
		}
	}
	for _, run := range rec.Runs {
		for _, stack := range notableStacks(run) {
			if site, ok := run.Site(stack); ok {
				add(run, site)
			}
			if own, ok := run.OwnSite(stack); ok {
				add(run, own)
			}
		}
	}
}

var declaration = regexp.MustCompile(`^func (?:\(.*?\) )?(\w+)`)

// declares reports whether a file declares a frame's function. Code that was
// inlined can bear its caller's name, and keep its own file.
func declares(lines []string, f evidence.Frame) bool {
	function := strings.TrimSuffix(f.Function, "[...]")
	return slices.ContainsFunc(lines, func(line string) bool {
		m := declaration.FindStringSubmatch(line)
		return m != nil && strings.HasSuffix(function, "."+m[1])
	})
}

// learnPackageName takes the name of a frame's package from its file. Debug
// information lacks it if the program is stripped or the package all generic.
func learnPackageName(run *evidence.Run, f evidence.Frame, lines []string) {
	importPath := f.ImportPath()
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "package ") })
	if _, known := run.Packages[importPath]; known || i < 0 || !declares(lines, f) {
		return
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", strings.Join(lines[:i+1], "\n"), parser.PackageClauseOnly)
	if err == nil {
		run.SetPackageName(importPath, file.Name.Name)
	}
}

func notableStacks(run *evidence.Run) []evidence.StackID {
	var stacks []evidence.StackID
	addHottest := func(samples []evidence.Sample) {
		samples = slices.SortedStableFunc(slices.Values(samples), func(a, b evidence.Sample) int { return cmp.Compare(b.Time, a.Time) })
		for _, s := range samples[:min(len(samples), hotStacks)] {
			stacks = append(stacks, s.Stack)
		}
	}
	addHottest(run.Profile.Samples)
	if t := run.Trace; t != nil {
		addHottest(t.GC.Payers)
		for _, p := range t.Parks[:min(len(t.Parks), hotStacks)] {
			stacks = append(stacks, p.Stack)
		}
	}
	if c := run.Census; c != nil {
		var waits []evidence.Sample
		for _, w := range c.Waits {
			waits = append(waits, w.Sample)
		}
		addHottest(waits)
	}
	for _, lock := range run.Locks {
		addHottest(slices.Concat(lock.Fast, lock.Slow, lock.Blocked))
	}
	if run.Model != nil {
		for _, lock := range run.Model.Locks {
			for _, use := range lock.Uses {
				stacks = append(stacks, use.Stack)
			}
		}
	}
	for _, line := range run.Lines {
		for _, p := range line.Parties {
			stacks = append(stacks, p.Stack)
		}
	}
	return stacks
}

// readSource returns a Go file's lines. The path is the binary's word, so
// nothing but a Go file is read.
func readSource(path string) []string {
	info, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) || filepath.Ext(path) != ".go" || !info.Mode().IsRegular() || info.Size() > maxSourceSize {
		return nil
	}
	data, _ := os.ReadFile(path) // without it, the report has positions only
	return strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n")
}
