package vet

import (
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/analyzer"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// reconsider works out the fixes of all again. The go command showed the analyzer
// one package at a time; here it sees the whole program, as "hotline fix" does.
func reconsider(tree *codebase.Tree, all []Diagnostic) error {
	again := map[string][]analysis.Diagnostic{} // by package
	for i := range all {
		d := &all[i]
		d.Fixes = nil
		if !tree.Writable(d.File) {
			d.NoFix = "the file belongs to a dependency; send the change to its authors"
			continue
		}
		path := strings.TrimSuffix(tree.PackageOf(d.File).PkgPath, "_test")
		if f, err := tree.Parse(d.File); err == nil && strings.HasSuffix(f.Name.Name, "_test") {
			path += "_test"
		}
		if _, done := again[path]; !done {
			var err error
			if again[path], err = analyze(tree, path); err != nil {
				return err
			}
		}
		for _, found := range again[path] {
			if at := tree.Fset.Position(found.Pos); at.Filename == d.File && at.Line == d.Line && found.Message == d.Message {
				d.adopt(tree, path, found)
			}
		}
	}
	return nil
}

func analyze(tree *codebase.Tree, path string) (found []analysis.Diagnostic, err error) {
	u := tree.Unit(path)
	if u == nil {
		return nil, nil
	}
	code := tree.Code(path)
	_, err = analyzer.Analyzer.Run(&analysis.Pass{
		Analyzer: analyzer.Analyzer, Fset: tree.Fset, Files: u.Files, Pkg: u.Pkg, TypesInfo: u.Info, TypesSizes: code.Sizes, ReadFile: tree.ReadFile,
		ResultOf: map[*analysis.Analyzer]any{inspect.Analyzer: inspector.New(u.Files), rewrite.WholeProgram: code},
		Report:   func(d analysis.Diagnostic) { found = append(found, d) },
	})
	return found, err
}

// adopt gives d the fix of found, a diagnostic in the package at path, if all
// the code still compiles with it.
func (d *Diagnostic) adopt(tree *codebase.Tree, path string, found analysis.Diagnostic) {
	d.NoFix = ""
	for _, note := range found.Related {
		d.NoFix = strings.TrimPrefix(note.Message, rewrite.NoFix)
	}
	for _, suggested := range found.SuggestedFixes {
		fix := Fix{Message: suggested.Message}
		for _, e := range suggested.TextEdits {
			f := tree.Fset.File(e.Pos)
			fix.Edits = append(fix.Edits, Edit{f.Name(), f.Offset(e.Pos), f.Offset(e.End), string(e.NewText)})
		}
		contents, err := splice(tree, fix.Edits)
		if err == nil {
			err = tree.StillCompiles(tree.With(contents), path)
		}
		if err != nil {
			d.NoFix = err.Error()
			return
		}
		d.Fixes = []Fix{fix}
	}
}
