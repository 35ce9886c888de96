package daemon

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
	"github.com/hotline-go/hotline/topology"
)

func on(first, last int, demand float64) claim {
	cpus, err := topology.ParseSet(fmt.Sprintf("%d-%d", first, last))
	if err != nil {
		panic(err)
	}
	return claim{cpus: cpus, limit: float64(cpus.Len()), demand: demand}
}

func TestDivide(t *testing.T) {
	const greedy = 1000
	withQuota := on(0, 63, greedy)
	withQuota.limit = 2.5

	root := t.TempDir()
	group := func(dir string, cpus float64) topology.Cgroup {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
		return topology.Cgroup{Dir: dir, Quota: time.Duration(cpus * float64(time.Second)), Period: time.Second}
	}
	pod, first, second, other := group("pod", 8), group("pod/a", 2), group("pod/b", 0), group("other", 2.3)
	in := func(demand float64, groups ...topology.Cgroup) claim {
		c := on(0, 63, demand)
		c.quotas = quotasOf(topology.Dir(root), groups)
		for _, q := range c.quotas {
			c.limit = min(c.limit, q.cpus)
		}
		return c
	}
	for name, tc := range map[string]struct {
		claims []claim
		want   []int
	}{
		"alone":               {[]claim{on(0, 63, 0)}, []int{64}},
		"two busy":            {[]claim{on(0, 63, greedy), on(0, 63, 40)}, []int{32, 32}},
		"all idle":            {[]claim{on(0, 63, 0), on(0, 63, 0.01), on(0, 63, 0)}, []int{64, 64, 64}},
		"idle has room":       {[]claim{on(0, 63, greedy), on(0, 63, 0)}, []int{64, 32}},
		"modest keeps its":    {[]claim{on(0, 63, greedy), on(0, 63, greedy), on(0, 63, 4)}, []int{30, 30, 21}},
		"quota":               {[]claim{withQuota, on(0, 63, greedy)}, []int{3, 62}},
		"one quota for two":   {[]claim{in(greedy, pod), in(greedy, pod), on(0, 63, greedy)}, []int{4, 4, 56}},
		"of which one idles":  {[]claim{in(greedy, pod), in(0, pod)}, []int{8, 4}},
		"a parent's quota":    {[]claim{in(greedy, first, pod), in(greedy, second, pod)}, []int{2, 6}},
		"separate quotas":     {[]claim{in(greedy, pod), in(greedy, other)}, []int{8, 3}},
		"disjoint cpusets":    {[]claim{on(0, 3, greedy), on(4, 63, greedy)}, []int{4, 60}},
		"nested cpusets":      {[]claim{on(0, 63, greedy), on(0, 3, greedy), on(0, 3, greedy)}, []int{60, 2, 2}},
		"overlapping cpusets": {[]claim{on(0, 7, greedy), on(4, 11, greedy)}, []int{6, 6}},
		"more than the CPUs":  {[]claim{on(0, 1, greedy), on(0, 1, greedy), on(0, 1, greedy)}, []int{1, 1, 1}},
	} {
		var got []int
		for i, share := range divide(tc.claims) {
			got = append(got, settle(0, share, tc.claims[i].limit))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: shares %v, want %v", name, got, tc.want)
		}
	}
}

func TestDivisionIsFairAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cpus := rapid.IntRange(1, 128).Draw(t, "CPUs")
		var claims []claim
		for _, demand := range rapid.SliceOfN(rapid.Float64Range(0, 200), 1, 12).Draw(t, "demands") {
			claims = append(claims, on(0, cpus-1, demand))
		}
		var used float64
		for i, share := range divide(claims) {
			if equal := float64(cpus) / float64(len(claims)); share < equal-grain {
				t.Fatalf("a share of %v is below the equal one, %v", share, equal)
			}
			used += math.Min(share, claims[i].demand)
		}
		if used > float64(cpus)+grain*float64(len(claims)) {
			t.Fatalf("the processes would use %v of %d CPUs", used, cpus)
		}
	})
}

func TestSettleHasHysteresis(t *testing.T) {
	for _, tc := range []struct {
		old   int
		share float64
		want  int
	}{{1, 1.6, 1}, {2, 1.4, 2}, {2, 1, 1}, {32, 34, 32}, {32, 40, 40}, {62, 64, 64}} {
		if got := settle(tc.old, tc.share, 64); got != tc.want {
			t.Errorf("settle(%d, %v) = %d, want %d", tc.old, tc.share, got, tc.want)
		}
	}
}

// BenchmarkDivide is the worst case: a large host with as many clients as may be.
func BenchmarkDivide(b *testing.B) {
	var claims []claim
	for i := range maxClients {
		claims = append(claims, on(0, 255, float64(i%4)))
	}
	for b.Loop() {
		divide(claims)
	}
}
