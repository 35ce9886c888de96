package directives

import "sync/atomic"

//go:align 64 // want `Go has no //go:align directive`
type aligned struct{ n int64 }

// Prose may mention //go:align and hotline:isolate.

//hotline:isolate head from tail, buf
type kept struct {
	head int64
	_    [128]byte
	tail int64
	buf  []int
}

//hotline:isolate head from tail
type reordered struct { // want `head \(offset 0\) and tail \(offset 8\) can share a 128-byte cache line`
	head, tail int64
	_          [128]byte
}

//hotline:isolate head from tail
type renamed struct { // want `renamed has no field head`
	first int64
	_     [128]byte
	tail  int64
}

//hotline:isolate
type round struct {
	a, b int64
	_    [112]byte
}

//hotline:isolate
type grown struct { // want `grown is 136 bytes`
	a, b, c int64
	_       [112]byte
}

// With its header it is in size class 704.
//
//hotline:isolate
type oddClass struct{ p [80]*int } // want `oddClass is 640 bytes`

//hotline:isolate line=64
type narrow struct {
	n int64
	_ [56]byte
}

//hotline:isolate
type generic[T any] struct {
	v T
	_ [128]byte
}

//hotline:isolate
type tooGeneric[T any] struct { // want `can be as small as 64 bytes`
	v T
	_ [64]byte
}

type fields struct {
	//hotline:isolate
	a atomic.Int64
	_ [120]byte
	//hotline:isolate
	b atomic.Int64 // want `b \(offset 128\) and c \(offset 136\)`
	c bool
}

type selfPadded struct {
	_ [128]byte
	v int64
	_ [128]byte
}

//hotline:isolate a
type nested struct {
	a selfPadded
	b int64
}

//hotline:isolate mu from nil
type checked struct { // want `mu \(offset 0\) can share .* with the first byte of checked`
	mu int64
	_  [128]byte
}

//hotline:isolate
var safe selfPadded

//hotline:isolate
var bare atomic.Int64 // want `bare has 0 bytes of padding before`

//hotline:isolate
type number int // want `number is not a struct`

//hotline:isolate // want `belongs in the comment of`
func f() {}

//hotline:isolate a from // want `malformed //hotline:isolate: no field follows "from"`
type a struct{ a int }

//hotline:isolated // want `this is not a valid directive`
type b struct{ a int }
