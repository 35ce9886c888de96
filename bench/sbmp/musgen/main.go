// Command musgen writes the MUS codecs of the benchmark's structs, in safe mode.
package main

import (
	"log"
	"os"
	"reflect"

	"github.com/hotline-go/hotline/bench/sbmp"
	musgen "github.com/mus-format/musgen-go/mus"
	genops "github.com/mus-format/musgen-go/options/generate"
	structops "github.com/mus-format/musgen-go/options/struct"
	typeops "github.com/mus-format/musgen-go/options/type"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	structs := []reflect.Type{reflect.TypeFor[sbmp.Quote](), reflect.TypeFor[sbmp.Item](), reflect.TypeFor[sbmp.Order]()}
	g, err := musgen.NewCodeGenerator(genops.WithPkgPath(structs[0].PkgPath()))
	if err != nil {
		return err
	}
	for _, t := range structs {
		var fields []structops.SetOption
		for f := range t.Fields() {
			fields = append(fields, structops.WithField(fixedWidth(f.Type)...))
		}
		if err := g.AddStruct(t, fields...); err != nil {
			return err
		}
	}
	code, err := g.Generate()
	if err != nil {
		return err
	}
	return os.WriteFile("schema_mus.go", code, 0o666)
}

// fixedWidth returns the options that spare t's numbers the default varint encoding.
func fixedWidth(t reflect.Type) []typeops.SetOption {
	raw := typeops.WithNumEncoding(typeops.Raw)
	switch kind := t.Kind(); {
	case reflect.Int <= kind && kind <= reflect.Float64:
		return []typeops.SetOption{raw}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Float64:
		return []typeops.SetOption{typeops.WithElem(raw)}
	}
	return nil
}
