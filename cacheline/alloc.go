package cacheline

import (
	"math"
	"math/bits"
	"reflect"
	"sync"
	"unsafe"
)

// Go promises nothing about addresses, so every allocation is checked. These
// facts about the allocator only decide what is tried first.
const (
	// mallocHeader precedes mid-sized objects that hold pointers.
	mallocHeader = 8
	// An object of up to smallObject bytes has no header.
	smallObject = 512
	// An object larger than largeObject gets whole pages of its own.
	largeObject = 32 << 10
)

// New returns a pointer to a zero T that starts at a multiple of [Size] and
// shares none of its lines with another object.
//
// The T may lie inside a larger allocation: use [runtime.AddCleanup] on it, not
// [runtime.SetFinalizer].
func New[T any]() *T {
	if p := newSmall[T](); p != nil && aligned(unsafe.Pointer(p)) {
		return p
	}
	return &MakeSlice[T](1)[0]
}

// newSmall pads a small T to within 15 bytes of whole lines, which the allocator
// rounds up to. It needs no reflection, and the case is chosen at compile time.
func newSmall[T any]() *T {
	var p *T
	if size := unsafe.Sizeof(*p); size == 0 || size > smallObject {
		return nil
	}
	switch -unsafe.Sizeof(*p) % Size / 16 {
	case 0:
		return new(T)
	case 1:
		return newBefore[T, [16]byte]()
	case 2:
		return newBefore[T, [32]byte]()
	case 3:
		return newBefore[T, [48]byte]()
	case 4:
		return newBefore[T, [64]byte]()
	case 5:
		return newBefore[T, [80]byte]()
	case 6:
		return newBefore[T, [96]byte]()
	case 7:
		return newBefore[T, [112]byte]()
	}
	return nil
}

func newBefore[T, Tail any]() *T {
	return &new(struct {
		value T
		_     Tail
	}).value
}

// MakeSlice returns n zero elements that start at a multiple of [Size] and
// share no line with another object. Its capacity is n. The elements are as
// close together as in any slice: use [Padded] to keep them apart.
// MakeSlice panics if n is negative or too large, as make does.
func MakeSlice[T any](n int) []T {
	elem := int(unsafe.Sizeof(*new(T)))
	if n < 0 || elem > 0 && n > math.MaxInt/elem {
		panic("cacheline: MakeSlice: length out of range")
	}
	if n == 0 || elem == 0 {
		return make([]T, n)
	}
	if n*elem <= smallObject && n*elem%Size == 0 {
		if s := make([]T, n); aligned(unsafe.Pointer(&s[0])) {
			return s
		}
	}
	if n*elem <= largeObject {
		if p := allocSmall(reflect.TypeFor[T](), n); p != nil {
			return unsafe.Slice((*T)(p), n)
		}
	}
	s := make([]T, max(n, largeObject/elem+1))
	if !aligned(unsafe.Pointer(&s[0])) {
		panic("cacheline: this Go runtime does not align large objects")
	}
	return s[:n:n]
}

func aligned(p unsafe.Pointer) bool { return uintptr(p)%Size == 0 }

// A request is an element type and a length.
type request struct {
	elem reflect.Type
	n    int
}

// A frame is a struct type that fills whole lines and holds an array after lead
// bytes. It must be a real type, so that the collector finds the pointers.
type frame struct {
	typ  reflect.Type
	lead int
}

// frames maps each request to the frame that came out aligned.
var frames sync.Map

// allocSmall returns aligned room for n elements, or nil if no frame is aligned.
func allocSmall(elem reflect.Type, n int) unsafe.Pointer {
	req := request{elem, roundLength(n)}
	if f, ok := frames.Load(req); ok {
		if p := f.(frame).alloc(); aligned(p) {
			return p
		}
	}
	for _, header := range [...]int{0, mallocHeader} {
		f := newFrame(req, header)
		if p := f.alloc(); aligned(p) {
			frames.Store(req, f)
			return p
		}
	}
	return nil
}

// roundLength rounds n up to four significant bits. Types made by reflection
// are never freed, so there must be few of them.
func roundLength(n int) int {
	step := 1 << max(bits.Len(uint(n))-4, 0)
	return (n + step - 1) &^ (step - 1)
}

// newFrame lays out req for an allocator that puts header bytes before it.
func newFrame(req request, header int) frame {
	array := reflect.ArrayOf(req.n, req.elem)
	lead, tail := -header&(Size-1), -int(array.Size())&(Size-1)
	fields := []reflect.StructField{padField("Lead", lead), {Name: "Value", Type: array}}
	if tail > 0 { // an empty last field would add a word
		fields = append(fields, padField("Tail", tail))
	}
	return frame{reflect.StructOf(fields), lead}
}

func padField(name string, n int) reflect.StructField {
	return reflect.StructField{Name: name, Type: reflect.ArrayOf(n, reflect.TypeFor[byte]())}
}

func (f frame) alloc() unsafe.Pointer {
	return unsafe.Add(reflect.New(f.typ).UnsafePointer(), f.lead)
}
