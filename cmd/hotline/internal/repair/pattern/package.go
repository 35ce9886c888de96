package pattern

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// A Program is a tree, with the packages that have been analyzed.
type Program struct {
	Tree *codebase.Tree
	// Hot reports whether the line at pos is worth changing.
	Hot func(pos token.Pos) bool

	loaded  map[string]*Package
	failed  map[string]error
	bySSA   map[*ssa.Program]*Package
	effects effect.Analysis
}

// Imports are the packages that a change may add, so the tree must list them.
var Imports = []string{"hash/maphash", "sync", "sync/atomic"}

// NewProgram returns a Program in which every line is hot.
func NewProgram(t *codebase.Tree) *Program {
	prog := &Program{
		Tree: t, Hot: func(token.Pos) bool { return true },
		loaded: map[string]*Package{}, failed: map[string]error{}, bySSA: map[*ssa.Program]*Package{},
	}
	prog.effects = effect.Analysis{Body: prog.body, Fixed: func(addr ssa.Value) bool { return prog.fixed(addr) }}
	return prog
}

// A Package is one package in this build, with its tests.
type Package struct {
	*Program
	Types *types.Package
	Info  *types.Info
	Root  inspector.Cursor
	Funcs []*ssa.Function // with the function literals and the initializer

	listed   *packages.Package
	ssa      *ssa.Package
	files    []*ast.File
	others   map[string]token.Pos // the names in files for other builds
	uses     map[types.Object][]inspector.Cursor
	accesses map[*types.Var][]access
	values   map[ast.Expr]*ssa.DebugRef
	frozen   map[*types.Var]bool
	mutexes  []*Mutex
	code     *rewrite.Code
}

// Package returns the package with the given import path.
func (prog *Program) Package(path string) (*Package, error) {
	if prog.loaded[path] == nil && prog.failed[path] == nil {
		prog.loaded[path], prog.failed[path] = prog.load(path)
	}
	return prog.loaded[path], prog.failed[path]
}

func (prog *Program) load(path string) (*Package, error) {
	listed := prog.Tree.Find(path)
	if listed == nil {
		return nil, fmt.Errorf("the source of %s was not found", path)
	}
	files, err := prog.Tree.Syntax(listed)
	if err != nil {
		return nil, err
	}
	p := &Package{
		Program: prog, listed: listed, files: files, Root: inspector.New(files).Root(), frozen: map[*types.Var]bool{},
		uses: map[types.Object][]inspector.Cursor{}, accesses: map[*types.Var][]access{}, values: map[ast.Expr]*ssa.DebugRef{},
	}
	for spec := range Nodes[*ast.ImportSpec](p.Root) {
		if spec.Path.Value == `"C"` {
			return nil, p.Decline(spec.Pos(), "%s uses cgo, which is not analyzed", path)
		}
	}
	var errs []error
	if p.Types, p.Info, errs = prog.Tree.Check(listed, files); len(errs) > 0 {
		return nil, fmt.Errorf("%s cannot be analyzed: %w", path, errs[0])
	}
	p.build()
	p.index()
	return p, nil
}

// build makes the SSA form of this package alone. That of a callee elsewhere is made when it is needed.
func (p *Package) build() {
	prog := ssa.NewProgram(p.Tree.Fset, ssa.GlobalDebug)
	var declare func([]*types.Package)
	declare = func(pkgs []*types.Package) {
		for _, pkg := range pkgs {
			if prog.Package(pkg) == nil {
				prog.CreatePackage(pkg, nil, nil, true)
				declare(pkg.Imports())
			}
		}
	}
	declare(p.Types.Imports())
	p.ssa = prog.CreatePackage(p.Types, p.files, p.Info, false)
	p.ssa.Build()
	p.bySSA[prog] = p

	p.Funcs = []*ssa.Function{p.ssa.Func("init")}
	for decl := range Nodes[*ast.FuncDecl](p.Root) {
		if fn := prog.FuncValue(p.Info.Defs[decl.Name].(*types.Func)); fn != nil {
			p.Funcs = append(p.Funcs, fn)
		}
	}
	for i := 0; i < len(p.Funcs); i++ {
		p.Funcs = append(p.Funcs, p.Funcs[i].AnonFuncs...)
	}
}

func (p *Package) index() {
	for id, at := range Nodes[*ast.Ident](p.Root) {
		if obj := origin(p.Info.Uses[id]); obj != nil {
			if sel, ok := at.Parent().Node().(*ast.SelectorExpr); ok && sel.Sel == id {
				at = at.Parent()
			}
			p.uses[obj] = append(p.uses[obj], at)
		}
	}
	for instr := range Instructions(p.Funcs...) {
		if ref, ok := instr.(*ssa.DebugRef); ok {
			if p.values[ref.Expr] == nil {
				p.values[ref.Expr] = ref
			}
			continue
		}
		for _, operand := range instr.Operands(nil) {
			if v := VarAt(*operand); v != nil {
				p.accesses[v] = append(p.accesses[v], access{instr, *operand})
			}
		}
	}
}

func origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Var:
		return obj.Origin()
	case *types.Func:
		return obj.Origin()
	}
	return obj
}

// body returns fn with its instructions, unless they are unknown or may differ in another build.
func (prog *Program) body(fn *ssa.Function) *ssa.Function {
	if fn.Origin() != nil && fn.Parent() == nil {
		fn = fn.Origin()
	}
	obj, ok := fn.Object().(*types.Func)
	if !ok || fn.Syntax() == nil && fn.Blocks != nil { // a literal or a wrapper
		return fn
	}
	if obj.Pkg() == nil {
		return nil
	}
	p := prog.bySSA[fn.Prog]
	if obj.Pkg() != p.Types {
		if listed := prog.Tree.Find(obj.Pkg().Path()); listed == nil || codebase.Owner(listed) == codebase.StandardLibrary {
			return nil
		}
		if p, _ = prog.Package(obj.Pkg().Path()); p == nil {
			return nil
		}
	}
	i := slices.IndexFunc(p.Funcs, func(f *ssa.Function) bool { return f.Pos() == obj.Pos() })
	if i < 0 || p.Funcs[i].Blocks == nil || p.Varies(p.Funcs[i]) {
		return nil
	}
	return p.Funcs[i]
}

// Varies reports whether another build may have another version of fn, or of a
// constant or a type that it names.
func (p *Package) Varies(fn *ssa.Function) bool {
	if fn.Object() != nil && p.declaredElsewhere(fn.Object().Name()) {
		return true
	}
	varies := false
	if fn.Syntax() != nil {
		ast.Inspect(fn.Syntax(), func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok {
				switch obj := p.Info.Uses[id].(type) {
				case *types.Const, *types.TypeName:
					varies = varies || obj.Parent() == p.Types.Scope() && p.declaredElsewhere(obj.Name())
				}
			}
			return !varies
		})
	}
	return varies
}

func (p *Package) declaredElsewhere(name string) bool {
	return p.elsewhere("declares " + name).IsValid()
}

// elsewhere returns a place where a file of the package that this build leaves
// out mentions name, or for "declares NAME", declares it.
func (p *Package) elsewhere(name string) token.Pos {
	if p.others != nil {
		return p.others[name]
	}
	p.others = map[string]token.Pos{}
	entries, _ := os.ReadDir(p.listed.Dir) // the go command has just read it
	for _, entry := range entries {
		file := filepath.Join(p.listed.Dir, entry.Name())
		if filepath.Ext(file) != ".go" || slices.Contains(p.listed.GoFiles, file) {
			continue
		}
		f, _ := p.Tree.Parse(file)
		if f == nil || f.Name.Name != p.Types.Name() {
			continue
		}
		ast.Inspect(f, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok && id != f.Name {
				p.others[id.Name] = id.Pos()
			}
			return true
		})
		for _, id := range declared(f) {
			p.others["declares "+id.Name] = id.Pos()
		}
	}
	return p.others[name]
}

func declared(f *ast.File) (names []*ast.Ident) {
	for _, decl := range f.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			names = append(names, decl.Name)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name)
				case *ast.ValueSpec:
					names = append(names, spec.Names...)
				}
			}
		}
	}
	return names
}

// Flow returns what the instructions of fn do to memory.
func (p *Package) Flow(fn *ssa.Function) *effect.Flow { return p.effects.Of(fn) }

// Value returns the value of e, and the place where it is worked out. They are nil
// for a constant, and in code that cannot run.
func (p *Package) Value(e ast.Expr) (ssa.Value, ssa.Instruction) {
	if ref := p.values[ast.Unparen(e)]; ref != nil && !ref.IsAddr {
		return ref.X, ref
	}
	return nil, nil
}

// Wanted reports whether the code at pos is hot, and is no test.
func (p *Package) Wanted(pos token.Pos) bool { return !p.inTest(pos) && p.Hot(pos) }

func (p *Package) inTest(pos token.Pos) bool {
	return strings.HasSuffix(p.Tree.Fset.File(pos).Name(), "_test.go")
}

// Allows reports whether the module may use what came in the given release, such as "go1.21".
func (p *Package) Allows(release string) bool {
	return p.listed.Module == nil || version.Compare("go"+p.listed.Module.GoVersion, release) >= 0
}

// Needs is like Allows, but returns an error.
func (p *Package) Needs(release string) error {
	if p.Allows(release) {
		return nil
	}
	return fmt.Errorf("the change needs Go %s, and go.mod allows older releases", strings.TrimPrefix(release, "go"))
}

// Sizeof returns the size of t in this build, or 0 if it depends on type parameters.
func (p *Package) Sizeof(t types.Type) int64 {
	if Holds(t, func(t types.Type) bool { _, ok := types.Unalias(t).(*types.TypeParam); return ok }) {
		return 0
	}
	return p.listed.TypesSizes.Sizeof(t)
}

// Where names a position briefly.
func (p *Package) Where(pos token.Pos) string {
	at := p.Tree.Fset.PositionFor(pos, false)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// Nodes visits the nodes of type N at and below a cursor.
func Nodes[N ast.Node](at inspector.Cursor) iter.Seq2[N, inspector.Cursor] {
	return func(yield func(N, inspector.Cursor) bool) {
		var kind N
		for c := range at.Preorder(kind) {
			if !yield(c.Node().(N), c) {
				return
			}
		}
	}
}

// Instructions visits the instructions of functions.
func Instructions(fns ...*ssa.Function) iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, fn := range fns {
			for _, b := range fn.Blocks {
				for _, instr := range b.Instrs {
					if !yield(instr) {
						return
					}
				}
			}
		}
	}
}

// Users returns the instructions that use v.
func Users(v ssa.Value) []ssa.Instruction {
	return slices.DeleteFunc(slices.Clone(*v.Referrers()), func(instr ssa.Instruction) bool {
		_, debug := instr.(*ssa.DebugRef)
		return debug
	})
}
