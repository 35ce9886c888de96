package analyzer

import (
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

var (
	goAlign = regexp.MustCompile(`^//go:align(ed|ment)?\b`)
	// A spaced-out directive has only names after it; prose has punctuation.
	misspelt = regexp.MustCompile(`^//hotline:|^// hotline:isolate( [\w=]+,?)*$`)
)

// checkComments checks every comment that is, or is meant as, a directive.
func (c *checker) checkComments() {
	for _, file := range c.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				switch text := comment.Text; {
				case padding.IsDirective(text):
					c.checkIsolate(group, comment)
				case !strings.Contains(text[:min(len(text), len("// hotline:"))], ":"), strings.HasPrefix(text, ignore):
				case goAlign.MatchString(text):
					remove := func() (analysis.SuggestedFix, error) {
						return analysis.SuggestedFix{Message: "Remove the comment", TextEdits: []analysis.TextEdit{c.removal(comment)}}, nil
					}
					c.report("align", comment, remove, "Go has no //go:align directive, and the compiler ignores this one; pad the type instead")
				case misspelt.MatchString(text):
					c.report("isolate", comment, nil, "this is not a valid directive: hotline accepts %s and %s, with no space after the slashes", padding.Isolate, ignore)
				}
			}
		}
	}
}

// removal deletes a comment, and its line if nothing else is on it: a blank line
// would cut a doc comment off from its declaration.
func (c *checker) removal(comment *ast.Comment) analysis.TextEdit {
	edit := analysis.TextEdit{Pos: comment.Pos(), End: comment.End()}
	file := c.Fset.File(comment.Pos())
	line := file.PositionFor(comment.Pos(), false).Line
	if line == file.LineCount() {
		return edit
	}
	start := file.LineStart(line)
	if src, err := c.ReadFile(file.Name()); err == nil && len(src) == file.Size() && strings.TrimSpace(string(src[file.Offset(start):file.Offset(comment.Pos())])) == "" {
		edit.Pos, edit.End = start, file.LineStart(line+1)
	}
	return edit
}

// An isolation is one directive, on the declaration that bears it.
type isolation struct {
	*checker
	padding.Directive
	line int64
}

func (c *checker) checkIsolate(group *ast.CommentGroup, comment *ast.Comment) {
	d, err := padding.ParseDirective(comment.Text)
	if err != nil {
		c.report("isolate", comment, nil, "malformed %s: %v", padding.Isolate, err)
		return
	}
	is := isolation{c, d, cmp.Or(d.Line, padding.Line)}
	if !c.is64Bit() {
		is.line = min(is.line, smallLine) // fields shrink there, and so do lines
	}
	for cur := range c.root.Preorder((*ast.TypeSpec)(nil), (*ast.ValueSpec)(nil)) {
		switch spec := cur.Node().(type) {
		case *ast.TypeSpec:
			if group == docOf(cur, spec.Doc) || group == spec.Comment {
				is.checkDeclaration(spec.Name)
				return
			}
		case *ast.ValueSpec:
			if group == docOf(cur, spec.Doc) || group == spec.Comment {
				for _, name := range spec.Names {
					is.checkDeclaration(name)
				}
				return
			}
		}
	}
	for _, s := range c.structs {
		for _, f := range s.node.Fields.List {
			if group == f.Doc || group == f.Comment {
				is.checkField(s, f)
				return
			}
		}
	}
	c.report("isolate", comment, nil, "%s belongs in the comment of a struct type, a field or a variable", padding.Isolate)
}

func (is isolation) broken(at analysis.Range, fix remedy, format string, args ...any) {
	is.report("isolate", at, fix, "broken "+padding.Isolate+": "+format, args...)
}

func (is isolation) checkDeclaration(name *ast.Ident) {
	obj := is.TypesInfo.Defs[name]
	if obj == nil {
		return
	}
	st, isStruct := obj.Type().Underlying().(*types.Struct)
	_, isVar := obj.(*types.Var)
	switch {
	case isVar && len(is.Fields) == 0:
		if _, lead, trail := padding.Margins(obj.Type(), is.TypesSizes); min(lead, trail) < is.line-padding.Word {
			is.broken(name, nil, "%s has %d bytes of padding before its data and %d after; with fewer than %d, other variables can share its cache line",
				name.Name, lead, trail, is.line-padding.Word)
		}
	case !isStruct:
		is.broken(name, nil, "%s is not a struct", name.Name)
	case len(is.Fields) > 0:
		is.checkFields(name, name.Name, st)
	case is.is64Bit():
		if s := padding.Measure(st, is.TypesSizes); !s.Alone(is.line) {
			fix := is.suggest(name.Name, func(code *rewrite.Code) ([]*rewrite.Change, error) { return code.Objects(st) })
			size := "is"
			if !s.Exact {
				size = "can be as small as"
			}
			is.broken(name, fix, "%s %s %d bytes, so neighbouring values can share a %d-byte cache line", name.Name, size, s.Size, is.line)
		}
	}
}

func (is isolation) checkField(s *structure, f *ast.Field) {
	if len(is.Fields) == 0 {
		for v := range s.typ.Fields() {
			if f.Pos() <= v.Pos() && v.Pos() < f.End() && v.Name() != "_" {
				is.Fields = append(is.Fields, v.Name())
			}
		}
	}
	if len(is.Fields) == 0 {
		is.broken(f, nil, "it is on a blank field; put it on the field to isolate")
		return
	}
	is.checkFields(f, s.name, s.typ)
}

func (is isolation) checkFields(at analysis.Range, name string, st *types.Struct) {
	s := padding.Measure(st, is.TypesSizes)
	for _, field := range slices.Concat(is.Fields, is.From) {
		if field != padding.NilCheck && s.Index(field) < 0 {
			is.broken(at, nil, "%s has no field %s", name, field)
			return
		}
	}
	for _, a := range s.Data() {
		if !slices.Contains(is.Fields, a.Name()) {
			continue
		}
		if slices.Contains(is.From, padding.NilCheck) && s.Shortfall(1, a.From, is.line) > 0 {
			fix := is.suggest(name, func(code *rewrite.Code) ([]*rewrite.Change, error) { return code.NilCheck(st) })
			is.broken(at, fix, "%s (offset %d) can share a %d-byte cache line with the first byte of %s, which nil checks read", a.Name(), a.Offset, is.line, name)
			return
		}
		for _, b := range s.Data() {
			if slices.Contains(is.Fields, b.Name()) || len(is.From) > 0 && !slices.Contains(is.From, b.Name()) || s.Apart(a, b, is.line) {
				continue
			}
			fix := is.suggest(name, func(code *rewrite.Code) ([]*rewrite.Change, error) {
				return code.SeparateFields(st, [][]string{is.Fields}, is.From)
			})
			is.broken(at, fix, "%s (offset %d) and %s (offset %d) can share a %d-byte cache line", a.Name(), a.Offset, b.Name(), b.Offset, is.line)
			return
		}
	}
}
