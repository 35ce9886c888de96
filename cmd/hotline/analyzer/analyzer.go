package analyzer

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

//go:embed doc.go
var doc string

// Analyzer reports broken cache-line padding and evident false sharing.
var Analyzer = &analysis.Analyzer{
	Name:     "hotline",
	Doc:      help(),
	URL:      "https://pkg.go.dev/github.com/hotline-go/hotline/cmd/hotline/analyzer",
	Requires: []*analysis.Analyzer{inspect.Analyzer},
	Run:      run,
}

// help takes the help text from the package comment, so that the two cannot drift.
func help() string {
	_, text, _ := strings.Cut(strings.ReplaceAll(doc, "\r", ""), "// hotline: ")
	text, _, _ = strings.Cut(text, "\npackage ")
	return strings.NewReplacer("\n// ", "\n", "\n//", "\n").Replace(text)
}

// smallLine is the smallest cache line size of today's 64-bit machines. What fails on it
// fails everywhere.
const smallLine = 64

type checker struct {
	*analysis.Pass
	root    inspector.Cursor
	structs []*structure
	funcs   map[*types.Func]*ast.FuncDecl
	code    *rewrite.Code
}

func run(pass *analysis.Pass) (any, error) {
	c := &checker{Pass: pass, root: pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()}
	c.findStructs()
	c.checkComments()
	c.checkWorkers()
	c.checkEmbedding()
	// Pads are sized for 64-bit machines, and nobody expects them to be exact elsewhere.
	if c.is64Bit() {
		c.checkPads()
		c.checkHeaders()
	}
	return nil, nil
}

// typeOf is like Info.TypeOf, but never nil: some drivers run on code with errors.
func (c *checker) typeOf(e ast.Expr) types.Type {
	if t := c.TypesInfo.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

func (c *checker) is64Bit() bool { return layout.WordSize(c.TypesSizes) == 8 }

// A structure is a struct type in the package's source.
type structure struct {
	node *ast.StructType
	typ  *types.Struct
	name string
	doc  *ast.CommentGroup // of the type or variable that it defines
}

func (c *checker) findStructs() {
	for cur := range c.root.Preorder((*ast.StructType)(nil)) {
		s := &structure{node: cur.Node().(*ast.StructType), name: "the struct"}
		if s.typ, _ = c.typeOf(s.node).(*types.Struct); s.typ == nil || s.typ.NumFields() == 0 {
			continue
		}
		switch spec := cur.Parent().Node().(type) {
		case *ast.TypeSpec:
			s.name, s.doc = spec.Name.Name, docOf(cur.Parent(), spec.Doc)
		case *ast.ValueSpec:
			s.name, s.doc = spec.Names[0].Name, docOf(cur.Parent(), spec.Doc)
		}
		c.structs = append(c.structs, s)
	}
}

// docOf returns the doc comment of a spec, whose own Doc field is given.
func docOf(spec inspector.Cursor, own *ast.CommentGroup) *ast.CommentGroup {
	if decl := spec.Parent().Node().(*ast.GenDecl); own == nil && len(decl.Specs) == 1 {
		return decl.Doc
	}
	return own
}

// structOf returns the declaration of t's struct, if it is in this package.
func (c *checker) structOf(t types.Type) *structure {
	if st, ok := t.Underlying().(*types.Struct); ok && st.NumFields() > 0 {
		for _, s := range c.structs {
			if s.typ.Field(0) == st.Field(0).Origin() {
				return s
			}
		}
	}
	return nil
}

// syntax returns the declaration of a field.
func (s *structure) syntax(f padding.Field) *ast.Field {
	return s.node.Fields.List[slices.IndexFunc(s.node.Fields.List, func(n *ast.Field) bool { return f.Pos() < n.End() })]
}

func (c *checker) report(check string, at analysis.Range, fix remedy, format string, args ...any) {
	if c.silenced(at.Pos()) {
		return
	}
	d := analysis.Diagnostic{Pos: at.Pos(), End: at.End(), Category: check, Message: fmt.Sprintf(format, args...)}
	if fix != nil {
		c.offer(&d, fix)
	}
	c.Report(d)
}

// isMapped reports whether a line directive gives pos to another file.
func (c *checker) isMapped(pos token.Pos) bool {
	return c.Fset.Position(pos).Filename != c.Fset.File(pos).Name()
}

const ignore = "//hotline:ignore"

func (c *checker) silenced(pos token.Pos) bool {
	file := c.Files[slices.IndexFunc(c.Files, func(f *ast.File) bool { return f.FileStart <= pos && pos <= f.FileEnd })]
	// cgo marks its output as generated, but the positions in it are the user's.
	if ast.IsGenerated(file) && !c.isMapped(pos) {
		return true
	}
	line := c.Fset.Position(pos).Line
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if strings.HasPrefix(comment.Text, ignore) && slices.Contains([]int{line - 1, line}, c.Fset.Position(comment.Pos()).Line) {
				return true
			}
		}
	}
	return false
}
