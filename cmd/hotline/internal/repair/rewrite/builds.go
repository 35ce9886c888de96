package rewrite

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// conditions returns what must hold for the file at s to be built. Only equal
// conditions are known to go together.
func (c *Code) conditions(s site) []string {
	var all []string
	file := s.file()
	name, test := strings.CutSuffix(strings.TrimSuffix(filepath.Base(c.Fset.File(file.Pos()).Name()), ".go"), "_test")
	if test {
		all = append(all, "test")
	}
	// Only go/build knows which endings name a system.
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	if everywhere, _ := nowhere.MatchFile("", name+".go"); !everywhere {
		_, system, _ := strings.Cut(name, "_")
		all = append(all, "//go:build "+system)
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() < file.Package && constraint.IsGoBuild(comment.Text) {
				all = append(all, comment.Text)
			}
		}
	}
	if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
		all = append(all, "//go:build cgo")
	}
	return all
}

// commonSite returns the first of sites whose file is built whenever any of the
// others is, so that all of them can use what is declared there.
func (c *Code) commonSite(sites []site) (site, error) {
	for _, s := range sites {
		if !slices.ContainsFunc(c.conditions(s), func(condition string) bool {
			return slices.ContainsFunc(sites, func(other site) bool { return !slices.Contains(c.conditions(other), condition) })
		}) {
			return s, nil
		}
	}
	return site{}, fmt.Errorf("the padded type would be needed at %s and in files for other systems or build tags, and none of them is in every build", c.where(sites[0].Node().Pos()))
}

// hasVariants reports whether a file for another system or build tag has its own
// version of the function at s.
func (s site) hasVariants(fn *ast.FuncDecl) bool {
	receiver := func(fn *ast.FuncDecl) string {
		if fn.Recv == nil || len(fn.Recv.List) == 0 {
			return ""
		}
		return deref(s.typeOf(fn.Recv.List[0].Type)).String()
	}
	for cur := range s.root().Preorder((*ast.FuncDecl)(nil)) {
		if other := cur.Node().(*ast.FuncDecl); other != fn && other.Name.Name == fn.Name.Name && receiver(other) == receiver(fn) {
			return true
		}
	}
	return false
}
