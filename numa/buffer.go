package numa

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"unsafe"
)

// A Buffer is an array outside the Go heap whose pages follow a [Policy]. It
// does not count towards GOGC or GOMEMLIMIT, and the race detector does not
// watch it. Its methods must not be called concurrently with Free.
type Buffer[T any] struct {
	values  []T
	mapping []byte // nil if the array takes no space, or has been freed
}

// Alloc returns a buffer of n zero values, aligned to a page. Each page lands
// as p says when it is first written, whichever thread writes it.
//
// The garbage collector does not look in the buffer, and would free whatever it
// pointed to. Alloc therefore refuses a T that holds a pointer, string, slice,
// map, channel, function or interface.
//
// With one node, Alloc works even where the mbind system call is denied.
func Alloc[T any](n int, p Policy) (*Buffer[T], error) {
	t := reflect.TypeFor[T]()
	if where, found := findPointer(t); found {
		return nil, fmt.Errorf("%v cannot live outside the Go heap: %v%s holds a pointer, which the garbage collector would not see; store an index in its place", t, t, where)
	}
	size := int(t.Size())
	if n < 0 || size > 0 && n > math.MaxInt/size {
		return nil, fmt.Errorf("cannot allocate %d values of %v: the count is out of range", n, t)
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	if n*size == 0 {
		return &Buffer[T]{values: make([]T, n)}, nil
	}
	mapping, err := mapMemory(n * size)
	if err != nil {
		return nil, err
	}
	b := &Buffer[T]{values: unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), n), mapping: mapping}
	if p == (Policy{}) {
		return b, nil
	}
	if err := b.bind(p); err != nil {
		return nil, errors.Join(err, b.Free())
	}
	return b, nil
}

// findPointer returns the selector, as in ".next", of a pointer within t.
func findPointer(t reflect.Type) (where string, found bool) {
	switch t.Kind() {
	case reflect.Array:
		where, found = findPointer(t.Elem())
		return "[i]" + where, found && t.Len() > 0
	case reflect.Struct:
		for i := range t.NumField() {
			if where, found := findPointer(t.Field(i).Type); found {
				return "." + t.Field(i).Name + where, true
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice,
		reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		return "", true
	}
	return "", false
}

// Slice returns the buffer's values, or nil after Free.
func (b *Buffer[T]) Slice() []T { return b.values }

// Move gives the buffer a new policy, and moves the pages that lie outside its
// nodes. The values stay usable meanwhile.
func (b *Buffer[T]) Move(p Policy) error {
	if b.values == nil {
		return errors.New("the buffer has been freed")
	}
	if err := p.check(); err != nil || b.mapping == nil {
		return err
	}
	return b.bind(p)
}

func (b *Buffer[T]) bind(p Policy) error {
	err := bindMemory(b.mapping, p)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		if _, ok := soleNode(); ok {
			return nil // the pages have nowhere else to go
		}
	}
	return err
}

// Free returns the memory to the system. Nothing else does: a slice can outlive
// its Buffer, so there is no finalizer. Using a slice of the buffer afterwards
// crashes the program. A second Free does nothing.
func (b *Buffer[T]) Free() error {
	mapping := b.mapping
	b.values, b.mapping = nil, nil
	if mapping == nil {
		return nil
	}
	return unmapMemory(mapping)
}
