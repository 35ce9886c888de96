package fix

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
)

// workaround says how to get the gain of an upstream change before it is released.
func workaround(c *candidate) string {
	var ways []string
	if way := ownAllocation(c.plan.padded); way != "" {
		ways = append(ways, way)
	}
	if c.upstream != codebase.StandardLibrary {
		ways = append(ways, fmt.Sprintf("Apply the diff to a copy of the module, and build with that:\n\tgo mod edit -replace %s=./COPY", c.upstream))
	}
	return strings.Join(ways, "\n")
}

// ownAllocation shows how the user can allocate a t inside padding, if t is
// exported and its values are made by a constructor that can be copied from, or
// need none. A generic type is usually internal to a container, so the user cannot allocate it.
func ownAllocation(t types.Type) string {
	named, ok := t.(*types.Named)
	if !ok || !named.Obj().Exported() || named.TypeParams().Len() > 0 {
		return ""
	}
	name := layout.TypeString(t)
	code := fmt.Sprintf("\tp := &new(struct {\n\t\tv %s\n\t\t_ [%d]byte // against false sharing\n\t}).v", name, padding.Line)
	way := "Allocate each " + name + " yourself, inside padding, and use p in place of the one that the package makes:\n" + code
	scope := named.Obj().Pkg().Scope()
	var constructor *types.Func
	for _, n := range scope.Names() {
		if fn, ok := scope.Lookup(n).(*types.Func); ok && fn.Exported() && returns(fn, named) && (constructor == nil || len(n) < len(constructor.Name())) {
			constructor = fn
		}
	}
	if constructor == nil {
		return way
	}
	call := named.Obj().Pkg().Name() + "." + constructor.Name()
	// A copy is whole if the value is plain data, and the constructor has told no one of the original.
	plain := !layout.HasPointers(t) && !layout.Holds(t, func(t types.Type) bool { return strings.HasPrefix(t.String(), "sync") })
	takesName := slices.ContainsFunc(slices.Collect(constructor.Signature().Params().Variables()), func(v *types.Var) bool { return layout.HasPointers(v.Type()) })
	if plain && !takesName {
		return way + "\n\t*p = *" + call + "(...)"
	}
	return way + "\n\t// then do for p what " + call + " does for its result, such as registering it"
}

func returns(fn *types.Func, t *types.Named) bool {
	results := fn.Signature().Results()
	return results.Len() > 0 && types.Identical(results.At(0).Type(), types.NewPointer(t))
}
