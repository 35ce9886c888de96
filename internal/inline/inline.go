// Package inline lets a function of a few nanoseconds be inlined into its
// callers although it is over the compiler's usual budget, which two calls
// already are.
//
//	func (p *Pool) Put(x *T) { inline.Do(func() { ... }) }
//
// The compiler does not charge a function for the body of a closure in it, and
// inlines a closure that is called only once on a far larger budget. Range-over-
// func loops rely on the same rules. If a compiler declines, the cost is a call.
//
// A helper is not inlined within itself, so nested uses must differ.
// Each caller grows by the whole body, so keep slow paths in other functions.
package inline

// Do calls f.
func Do(f func()) { f() }

// Value returns f().
func Value[T any](f func() T) T { return f() }

// Lookup returns f().
func Lookup[T any](f func() (T, bool)) (T, bool) { return f() }
