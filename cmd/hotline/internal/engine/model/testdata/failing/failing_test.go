// Package failing holds a benchmark that fails, and one after it that does not.
package failing

import "testing"

func BenchmarkFails(b *testing.B) { b.Error("wrong") }

func BenchmarkPasses(*testing.B) {}
