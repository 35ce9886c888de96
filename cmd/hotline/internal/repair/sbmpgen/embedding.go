package sbmpgen

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/types"
	"io/fs"
	"reflect"
	"slices"
	"strings"
)

// A struct that embeds a type with a codec inherits its methods. Package gob and
// sbmp.Encoder would take them for the struct's own, and drop its other fields.
// So such a struct gets a file of methods that hide them.

const hidingMark = "// The methods below hide"

// hideInherited returns the files that keep structs in p from inheriting the
// codecs of the named types of owner.
func (p *Package) hideInherited(owner *Package, typeNames []string) (*Result, error) {
	hasCodec := func(name *types.TypeName) bool {
		return name.Pkg() != nil && name.Pkg().Path() == owner.types.Path() && name.Parent() == name.Pkg().Scope() && slices.Contains(typeNames, name.Name())
	}
	var result Result
	var errs []error
	for _, name := range p.types.Scope().Names() {
		object, ok := p.types.Scope().Lookup(name).(*types.TypeName)
		if !ok || object.IsAlias() || hasCodec(object) || p.definesCodec(object.Type()) {
			continue
		}
		if from, loses := p.inherited(object.Type(), hasCodec, 0); loses {
			file, err := p.hidingFile(object)
			if errs = append(errs, err); file != nil {
				result.Files = append(result.Files, *file)
				result.Notes = append(result.Notes, fmt.Sprintf("%s embeds %s, whose codec would drop its other fields, so %s keeps it from inheriting that: commit it too",
					name, from, file.Name))
			}
		}
	}
	return &result, errors.Join(append(errs, p.refuseLocal(hasCodec))...)
}

// inherited returns the type whose codec t inherits, and whether t has data beside it.
func (p *Package) inherited(t types.Type, hasCodec func(*types.TypeName) bool, depth int) (from string, loses bool) {
	const deepest = 20 // embedded pointers can form a cycle
	s, ok := t.Underlying().(*types.Struct)
	if !ok || depth > deepest {
		return "", false
	}
	var others bool
	for i := range s.NumFields() {
		f := s.Field(i)
		inner := types.Unalias(f.Type())
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = types.Unalias(pointer.Elem())
		}
		if named, ok := inner.(*types.Named); ok && f.Embedded() && from == "" && !types.Identical(named, t) {
			if hasCodec(named.Obj()) {
				from = named.Obj().Name()
			} else if !p.definesCodec(named) {
				// One that loses data is dealt with itself.
				if through, loses := p.inherited(named, hasCodec, depth+1); !loses {
					from = through
				}
			}
			if from != "" {
				continue
			}
		}
		others = others || f.Name() != "_" && reflect.StructTag(s.Tag(i)).Get("sbmp") != "-"
	}
	return from, from != "" && others
}

// definesCodec reports whether a type has a member named like a codec's method,
// other than those that only hide one.
func (p *Package) definesCodec(t types.Type) bool {
	return slices.ContainsFunc(members(t), func(m types.Object) bool {
		if !slices.Contains(methods, m.Name()) {
			return false
		}
		text, _ := p.program.ReadFile(p.fset.PositionFor(m.Pos(), false).Filename)
		return !bytes.Contains(text, []byte(hidingMark))
	})
}

// hidingFile returns the file for a struct, or nil if that is up to date.
func (p *Package) hidingFile(object *types.TypeName) (*File, error) {
	name, receiver := object.Name(), object.Name()
	if named, ok := object.Type().(*types.Named); ok && named.TypeParams().Len() > 0 {
		receiver += "[_" + strings.Repeat(", _", named.TypeParams().Len()-1) + "]"
	}
	var b bytes.Buffer
	writeHead(&b, p.builds(name), p.types.Name())
	mark := fmt.Sprintf("%s the SBMP codec that %s would inherit from an embedded\n", hidingMark, name)
	fmt.Fprintf(&b, "%s// field, which would drop its other fields. To give it a codec of its own, run\n"+
		"// hotline gen -type %s. Delete this file if it no longer embeds one.\n", mark, name)
	for _, method := range methods {
		fmt.Fprintf(&b, "\nfunc (*%s) %s(struct{ callItOnTheEmbeddedField struct{} }) {}\n", receiver, method)
	}
	content, err := format.Source(b.Bytes())
	if err != nil {
		return nil, err
	}
	file := &File{shortName(p.stem(name) + codeSuffix), content}
	old, err := readFile(file.Name)
	switch old = plainText(old); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case bytes.Equal(old, content):
		return nil, nil
	case !bytes.Contains(old, []byte(mark)):
		return nil, fmt.Errorf("%s embeds a type with a codec, and needs the file name %s, which is taken; rename one", name, file.Name)
	}
	return file, nil
}

// refuseLocal refuses the structs that cannot be given methods, where the
// package could encode them.
func (p *Package) refuseLocal(hasCodec func(*types.TypeName) bool) error {
	if p.root.Imports["encoding/gob"] == nil && p.root.Imports[strings.TrimSuffix(wirePath, "/wire")] == nil {
		return nil
	}
	files, _ := p.program.Syntax(p.root) // Load has reported the errors that matter
	_, info, _ := p.program.Check(p.root, files)
	var errs []error
	for _, file := range files {
		declared := map[ast.Expr]bool{}
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok {
				for _, spec := range group.Specs {
					if t, ok := spec.(*ast.TypeSpec); ok && !t.Assign.IsValid() {
						declared[t.Type] = true
					}
				}
			}
		}
		for node := range ast.Preorder(file) {
			s, ok := node.(*ast.StructType)
			at := p.fset.Position(node.Pos())
			if !ok || declared[s] || info.TypeOf(s) == nil || strings.HasSuffix(at.Filename, codeSuffix) {
				continue
			}
			if from, loses := p.inherited(info.TypeOf(s), hasCodec, 0); loses {
				errs = append(errs, fmt.Errorf("%s:%d: this struct embeds %s and would inherit its codec, so encoding it would drop its other fields; "+
					"give the field a name, or declare the struct as a type outside any function", shortName(at.Filename), at.Line, from))
			}
		}
	}
	return errors.Join(errs...)
}
