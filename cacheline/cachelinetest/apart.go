// Package cachelinetest asserts in tests that a struct's fields stay on
// different cache lines, so that a later edit cannot bring false sharing back.
package cachelinetest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cacheline"
)

// Apart fails the test unless fields a and b of struct T are on different lines
// of [cacheline.Size] bytes at every address where a T can be placed.
//
// A name may be unexported or promoted, or a path such as "stats.hits". Blank
// fields at the edges of a field, as in [cacheline.Int64], count as distance.
func Apart[T any](t testing.TB, a, b string) {
	t.Helper()
	if err := checkApart(reflect.TypeFor[T](), a, b); err != nil {
		t.Error(err)
	}
}

// An extent is the bytes [start, end) of a struct.
type extent struct{ start, end int }

func checkApart(typ reflect.Type, a, b string) error {
	first, err := locate(typ, a)
	if err != nil {
		return err
	}
	second, err := locate(typ, b)
	if err != nil {
		return err
	}
	if second.start < first.start {
		first, second, a, b = second, first, b, a
	}
	if second.start < first.end {
		return fmt.Errorf("%v: fields %s and %s overlap", typ, a, b)
	}
	// At worst, a line begins as near to the first field's last byte as alignment allows.
	lineStart := (first.end - 1) &^ (typ.Align() - 1)
	if short := lineStart + cacheline.Size - second.start; short > 0 {
		return fmt.Errorf("%v: fields %s (offset %d) and %s (offset %d) can share a cache line: put a cacheline.Pad, or %d more bytes, between them",
			typ, a, first.start, b, second.start, short)
	}
	return nil
}

// locate returns the bytes that hold the data of the field at path.
func locate(root reflect.Type, path string) (extent, error) {
	typ, offset := root, 0
	for name := range strings.SplitSeq(path, ".") {
		if typ.Kind() != reflect.Struct {
			return extent{}, fmt.Errorf("%v: cannot find %s: %v is not a struct", root, path, typ)
		}
		field, ok := typ.FieldByName(name)
		if !ok {
			return extent{}, fmt.Errorf("%v has no field %s", root, path)
		}
		for _, i := range field.Index {
			if typ.Kind() != reflect.Struct {
				return extent{}, fmt.Errorf("%v: field %s is behind a pointer, in another object", root, path)
			}
			offset += int(typ.Field(i).Offset)
			typ = typ.Field(i).Type
		}
	}
	data := dataExtent(typ)
	if data.start == data.end {
		return extent{}, fmt.Errorf("%v: field %s holds no data", root, path)
	}
	return extent{offset + data.start, offset + data.end}, nil
}

// dataExtent returns typ's bytes without the blank fields at its edges.
func dataExtent(typ reflect.Type) extent {
	switch {
	case typ.Size() == 0:
		return extent{}
	case typ.Kind() == reflect.Array:
		e := dataExtent(typ.Elem())
		if e.start != e.end {
			e.end += int(typ.Size() - typ.Elem().Size())
		}
		return e
	case typ.Kind() != reflect.Struct:
		return extent{0, int(typ.Size())}
	}
	var all extent
	for i := range typ.NumField() {
		field := typ.Field(i)
		e := dataExtent(field.Type)
		if field.Name == "_" || e.start == e.end {
			continue
		}
		if all.end == 0 {
			all.start = int(field.Offset) + e.start
		}
		all.end = int(field.Offset) + e.end
	}
	return all
}
