package names

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// globals holds a program's package-level variables.
type globals struct {
	info     *debuginfo.Info
	linkedAt uint64 // the address of runtime.firstmoduledata
	types    map[*debuginfo.Type]*eventlog.Type
	err      error
}

// Global returns the place of an address within a package-level variable, if it lies in one.
func (n *Namer) Global(addr uint64) Place {
	if n.globals == nil {
		n.globals = &globals{types: map[*debuginfo.Type]*eventlog.Type{}}
		if err := n.globals.load(n.Binary); err != nil {
			n.globals.err = fmt.Errorf("package-level variables have no names, because %w: link it without -s and -w", err)
		}
	}
	g := n.globals
	if g.err != nil {
		return Place{}
	}
	addr -= n.moduleData - g.linkedAt
	v := g.info.GlobalAt(addr)
	if v == nil {
		return Place{}
	}
	return Place{Variable: v.Name, Type: g.convert(v.Type()), Size: v.Type().Size, Offset: int64(addr - v.Addr)}
}

func (g *globals) load(path string) (err error) {
	if g.info, err = debuginfo.ReadDWARF(path); err != nil {
		return err
	}
	module := g.info.Global("runtime.firstmoduledata")
	if module == nil {
		return errors.New("the program's debug information lacks the runtime's variables")
	}
	g.linkedAt = module.Addr
	return nil
}

// convert gives a type the form in which the model reports those of heap objects.
func (g *globals) convert(from *debuginfo.Type) *eventlog.Type {
	if t := g.types[from]; t != nil {
		return t
	}
	t := &eventlog.Type{Name: from.Name, Size: from.Size}
	g.types[from] = t
	switch from.Kind {
	case reflect.Array:
		t.Kind, t.Elem = reflect.Array, g.convert(from.Elem())
	case reflect.Struct:
		t.Kind = reflect.Struct
		for _, f := range from.Fields {
			t.Fields = append(t.Fields, eventlog.Field{Name: f.Name, Offset: f.Offset, Type: g.convert(f.Type)})
		}
	}
	if !strings.ContainsAny(evidence.StripTypeArguments(t.Name), "*{( ") && !strings.HasPrefix(t.Name, "[") && !strings.HasPrefix(t.Name, "map[") {
		t.Package, _ = evidence.SplitSymbol(t.Name)
	}
	return t
}
