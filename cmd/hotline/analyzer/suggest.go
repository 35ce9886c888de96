package analyzer

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// A remedy works out the fix for a diagnostic, or says why none is safe.
type remedy func() (analysis.SuggestedFix, error)

// offer adds a fix to d, or the reason why there is none.
func (c *checker) offer(d *analysis.Diagnostic, r remedy) {
	var fix analysis.SuggestedFix
	var err error
	switch {
	case c.ReadFile == nil:
		return
	case c.isMapped(d.Pos):
		err = errors.New("the compiler sees a rewritten copy of this file, because of cgo or a //line directive")
	case c.Module != nil && c.Module.Version != "" || source.IsCopy(filepath.Dir(c.Fset.File(d.Pos).Name())):
		err = errors.New("the file belongs to a dependency; send the change to its authors")
	default:
		fix, err = r()
	}
	if err != nil {
		d.Related = []analysis.RelatedInformation{{Pos: d.Pos, End: d.End, Message: rewrite.NoFix + err.Error()}}
	} else {
		d.SuggestedFixes = []analysis.SuggestedFix{fix}
	}
}

// suggest makes a fix of a cure's smallest candidate. The subject is the name of
// what it changes.
func (c *checker) suggest(subject string, cure func(*rewrite.Code) ([]*rewrite.Change, error)) remedy {
	return func() (fix analysis.SuggestedFix, err error) {
		code := c.sourceCode()
		changes, err := cure(code)
		if err != nil {
			return fix, err
		}
		ch := changes[0]
		if len(ch.Warnings) > 0 {
			return fix, errors.New(ch.Warnings[0])
		}
		for _, name := range append(ch.Names, subject) {
			if code.Mention != nil && code.Mention(name) != "" {
				return fix, fmt.Errorf("%s may be used by %s, which is not analyzed here", name, code.Mention(name))
			}
		}
		// A driver may apply any of the fixes together.
		code.Reserved = append(code.Reserved, ch.Names...)
		fix.Message = strings.ToUpper(ch.Title[:1]) + ch.Title[1:]
		for _, e := range ch.Edits {
			fix.TextEdits = append(fix.TextEdits, analysis.TextEdit{Pos: e.Pos, End: e.End, NewText: []byte(e.Text)})
		}
		return fix, nil
	}
}

// sourceCode returns the whole program if the driver has it, and otherwise this package.
func (c *checker) sourceCode() *rewrite.Code {
	if c.code == nil {
		c.code, _ = c.ResultOf[rewrite.WholeProgram].(*rewrite.Code)
	}
	if c.code == nil {
		c.code = &rewrite.Code{
			Fset: c.Fset, Sizes: c.TypesSizes, ReadFile: c.ReadFile, Mention: c.mentions(),
			Units: []*rewrite.Unit{{Pkg: c.Pkg, Info: c.TypesInfo, Files: c.Files, Assembly: c.OtherFiles}},
		}
	}
	return c.code
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// mentions returns a function that finds a name in the package's files that this
// pass lacks: those for other builds, and with some drivers the tests.
func (c *checker) mentions() func(name string) string {
	missing := map[string]bool{}
	for _, name := range c.IgnoredFiles {
		missing[name] = true
	}
	dir := filepath.Dir(c.Fset.Position(c.Files[0].Package).Filename)
	entries, _ := os.ReadDir(dir) // a package that is not on disk has no other files
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(name, "_test.go") && !slices.ContainsFunc(c.Files, func(f *ast.File) bool { return c.Fset.File(f.Pos()).Name() == name }) {
			missing[name] = true
		}
	}
	files, unreadable := map[string]string{}, ""
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		src, err := os.ReadFile(name)
		if err != nil {
			unreadable = filepath.Base(name)
		}
		for _, w := range word.FindAll(src, -1) {
			files[string(w)] = filepath.Base(name)
		}
	}
	return func(name string) string {
		if name == "main" || name == "init" { // no file can refer to these
			return ""
		}
		return cmp.Or(files[name], unreadable)
	}
}
