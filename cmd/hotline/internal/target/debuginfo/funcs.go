package debuginfo

import "debug/dwarf"

// A Func is what a function's debug information says about its data.
type Func struct {
	Vars    []Var
	Results []*Type
	// Captured describes a closure's object: each field is a captured variable,
	// whose name starts with "&" if the closure holds its address.
	Captured []Field
	// Receiver is a method's receiver. It is set only where Vars is unknown.
	Receiver *Type
}

// A Var is a parameter or local variable. Its name starts with "&" if it lives
// in the heap, and then it is a pointer.
type Var struct {
	Name    string
	Type    *Type
	Inlined bool // it belongs to an inlined callee
	Pieces  []Piece
}

func (d *dwarfReader) function(entry uint64) *Func {
	fn := new(Func)
	ref, ok := d.funcs[entry]
	if !ok {
		return fn
	}
	if e, r := d.entry(ref.offset); e.Children {
		d.readScope(fn, r, ref.unit, false)
	}
	return fn
}

func (d *dwarfReader) readScope(fn *Func, r *dwarf.Reader, u *unit, inlined bool) {
	for {
		e, _ := r.Next()
		if e == nil || e.Tag == 0 {
			return
		}
		if e.Children {
			d.readScope(fn, r, u, inlined || e.Tag == dwarf.TagInlinedSubroutine)
		}
		if e.Tag != dwarf.TagFormalParameter && e.Tag != dwarf.TagVariable {
			continue
		}
		// A function that is inlined anywhere declares its variables once, apart.
		decl := e
		if origin := attr[dwarf.Offset](e, dwarf.AttrAbstractOrigin); origin != 0 {
			decl, _ = d.entry(origin)
		}
		v := Var{Name: attr[string](decl, dwarf.AttrName), Type: d.typeAt(typeOffset(decl)), Inlined: inlined, Pieces: d.pieces(e, u)}
		fn.Vars = append(fn.Vars, v)
		if inlined {
			continue
		}
		if attr[bool](decl, dwarf.AttrVarParam) {
			fn.Results = append(fn.Results, v.Type)
		}
		if offset := attr[int64](e, attrClosureOffset); offset != 0 {
			fn.Captured = append(fn.Captured, Field{v.Name, offset, v.Type})
		}
	}
}
