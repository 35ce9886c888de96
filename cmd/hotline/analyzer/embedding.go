package analyzer

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// checkEmbedding reports the structs that would be encoded by the SBMP codec of
// one of their fields. The generator prevents that in the code that it sees, which
// leaves tests, other modules and whatever was written after it ran.
func (c *checker) checkEmbedding() {
	for cur := range c.root.Preorder((*ast.StructType)(nil)) {
		node := cur.Node().(*ast.StructType)
		t := c.typeOf(node)
		if spec, ok := cur.Parent().Node().(*ast.TypeSpec); ok && c.TypesInfo.Defs[spec.Name] != nil {
			t = c.TypesInfo.Defs[spec.Name].Type()
		}
		method, path, _ := types.LookupFieldOrMethod(t, true, c.Pkg, "MarshalBinary")
		fn, ok := method.(*types.Func)
		if !ok || len(path) < 2 {
			continue
		}
		owner := codecOwner(fn)
		if owner == nil {
			continue
		}
		s := t.Underlying().(*types.Struct)
		for i := range s.NumFields() {
			if f := s.Field(i); i != path[0] && f.Name() != "_" && reflect.StructTag(s.Tag(i)).Get("sbmp") != "-" {
				c.report("embedding", node, nil, "this struct inherits the SBMP codec of %s, so gob and sbmp would drop its field %s: give the embedded field a name",
					owner.Obj().Name(), f.Name())
				break
			}
		}
	}
}

// codecOwner returns the receiver type of a method, if hotline gen wrote its codec.
func codecOwner(method *types.Func) *types.Named {
	pointer, ok := method.Signature().Recv().Type().(*types.Pointer)
	if !ok {
		return nil
	}
	named, ok := pointer.Elem().(*types.Named)
	if !ok || !slices.ContainsFunc(slices.Collect(named.Methods()), func(m *types.Func) bool { return strings.HasPrefix(m.Name(), "sbmpDecode") }) {
		return nil
	}
	return named
}
