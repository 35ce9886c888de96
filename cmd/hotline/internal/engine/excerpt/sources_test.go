package excerpt

import (
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestLearnPackageName(t *testing.T) {
	for _, c := range []struct{ function, clause, want string }{
		{"example.com/go-cache.(*Cache).Get", "package lru", "lru.Cache"},
		{"example.com/store.(*Cache).Get.(*Map).Load.func1", "package shardmap", "store.Cache"},
		{"example.com/store.(*Router).Match", "package stringslite", "store.Cache"},
		{"example.com/store.Sum-range1", "package maps", "store.Cache"},
	} {
		run, frame := new(evidence.Run), evidence.Frame{Function: c.function}
		learnPackageName(run, frame, []string{"// A comment.", c.clause, "func (c *Cache) Get() {}", "func Index() {}"})
		if got := run.ShortName(frame.ImportPath() + ".Cache"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.function, got, c.want)
		}
	}
}
