package pattern

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"
)

// A Call is a call in some package.
type Call struct {
	In *Package
	ssa.CallInstruction
}

// Callers returns the calls that name fn, here and in the user's other packages.
// It reports false if fn may also be called as a value or through an interface
// there, or in another build. An exported function may still have unseen callers.
func (p *Package) Callers(fn *ssa.Function) (calls []Call, ok bool) {
	obj, ok := fn.Object().(*types.Func)
	if !ok || p.unmentioned(obj.Name(), true) != nil {
		return nil, false
	}
	packages := []*Package{p}
	if obj.Exported() {
		for _, u := range p.dependents().Units[1:] {
			if len(u.Files) == 0 {
				continue
			}
			other, err := p.Package(u.Pkg.Path())
			if err != nil || other.unmentioned(obj.Name(), false) != nil {
				return nil, false
			}
			packages = append(packages, other)
		}
	}
	for _, in := range packages {
		for used, uses := range in.uses {
			f, ok := used.(*types.Func)
			if !ok || f.Name() != obj.Name() {
				continue
			}
			if recv := f.Signature().Recv(); recv != nil && types.IsInterface(recv.Type()) && fn.Signature.Recv() != nil ||
				f.Pos() == obj.Pos() && slices.ContainsFunc(uses, func(use inspector.Cursor) bool { return !in.isCalled(use) }) {
				return nil, false
			}
		}
		for instr := range Instructions(in.Funcs...) {
			if call, ok := instr.(ssa.CallInstruction); ok {
				if callee := call.Common().StaticCallee(); callee != nil && callee.Object() != nil && callee.Object().Pos() == obj.Pos() {
					calls = append(calls, Call{in, call})
				}
			}
		}
	}
	return calls, true
}

func (p *Package) isCalled(use inspector.Cursor) bool {
	call, ok := use.Parent().Node().(*ast.CallExpr)
	return ok && call.Fun == use.Node()
}

// Body returns fn with its instructions, and its package, unless they are unknown or may differ in another build.
func (prog *Program) Body(fn *ssa.Function) (*ssa.Function, *Package) {
	if fn == nil {
		return nil, nil
	}
	if fn = prog.body(fn); fn == nil {
		return nil, nil
	}
	return fn, prog.bySSA[fn.Prog]
}
