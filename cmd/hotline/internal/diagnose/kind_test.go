package diagnose

import (
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestKindsInATinyBlock(t *testing.T) {
	block := evidence.Object{Storage: evidence.Heap, Size: tinyBlock}
	digest := &evidence.Party{Size: 4, Access: evidence.Write, Object: block, Path: evidence.Path{
		{Kind: evidence.Local, Name: "d", Type: "*main.digest"},
		{Kind: evidence.Pointee, Type: "main.digest", Size: 4, Placed: true},
	}}
	byteAt := func(offset int) *evidence.Party {
		return &evidence.Party{Offset: offset, Size: 1, Access: evidence.Write, Object: block, Path: evidence.Path{
			{Kind: evidence.Local, Name: "p", Type: "[]uint8"},
			{Kind: evidence.Pointee, Type: "[]uint8"},
			{Kind: evidence.Element, Type: "uint8", Size: 1, Start: int64(offset), Placed: true},
		}}
	}
	for name, c := range map[string]struct {
		writer, victim *evidence.Party
		want           Kind
	}{
		"an object before a slice": {digest, byteAt(8), Objects},
		"a slice after an object":  {byteAt(8), digest, Objects},
		"one slice":                {byteAt(8), byteAt(9), Elements},
	} {
		if got, _ := kindOf(c.writer, c.victim); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
