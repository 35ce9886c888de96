package daemon

import (
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/hotline-go/hotline/topology"
)

// A claim is what the division knows of one process.
type claim struct {
	cpus   topology.Set // that it may run on
	limit  float64      // CPUs that it can use at most
	demand float64      // CPUs that it would use now
	quotas []quota      // of its cgroup and that one's parents
}

// A quota is shared by all the processes in a cgroup or below it.
type quota struct {
	group fs.FileInfo // of its directory, whose name differs between containers
	cpus  float64
}

// quotasOf returns the quotas of the groups that have one, and still exist.
func quotasOf(root fs.FS, groups []topology.Cgroup) (quotas []quota) {
	for _, g := range groups {
		if g.Quota == 0 {
			continue
		}
		if info, err := fs.Stat(root, g.Dir); err == nil {
			quotas = append(quotas, quota{info, g.CPUs()})
		}
	}
	return quotas
}

// grain is the step in which CPUs are dealt out.
const grain = 1.0 / 8

// divide returns each process's share of the CPUs: what it would get, in a
// max-min fair division, if it wanted all that it can use and the others what
// they want now. Busy processes thus split the machine between them, and an idle
// one costs the others nothing, yet has room for a burst.
func divide(claims []claim) []float64 {
	d := newDivision(claims)
	shares := make([]float64, len(claims))
	for i := range claims {
		shares[i] = d.deal(i)
	}
	return shares
}

// A division ensures that the processes confined to a set of CPUs together get no more than
// that set. This is exact for nested sets, which cpusets usually are. Sets that partly overlap
// are also limited to their union, and processes under one quota to that quota.
type division struct {
	claims []claim
	pools  []topology.Set
	room   []float64 // in CPUs: of each pool, and then of each quota
	within [][]int   // for each claim, the places in room that it draws on
}

func newDivision(claims []claim) division {
	d := division{claims: claims, within: make([][]int, len(claims))}
	var unions []topology.Set
	for _, c := range claims {
		union := c.cpus
		unions = slices.DeleteFunc(unions, func(u topology.Set) bool {
			overlaps := !u.Intersect(c.cpus).IsEmpty()
			if overlaps {
				union = union.Union(u)
			}
			return overlaps
		})
		unions = append(unions, union)
		d.addPool(c.cpus)
	}
	for _, u := range unions {
		d.addPool(u)
	}
	for i, c := range claims {
		for p, pool := range d.pools {
			if c.cpus.Minus(pool).IsEmpty() {
				d.within[i] = append(d.within[i], p)
			}
		}
	}
	d.addQuotas()
	return d
}

func (d *division) addQuotas() {
	var groups []fs.FileInfo
	for i, c := range d.claims {
		for _, q := range c.quotas {
			g := slices.IndexFunc(groups, func(g fs.FileInfo) bool { return os.SameFile(g, q.group) })
			if g < 0 {
				g, groups, d.room = len(groups), append(groups, q.group), append(d.room, q.cpus)
			}
			d.within[i] = append(d.within[i], len(d.pools)+g)
		}
	}
}

func (d *division) addPool(cpus topology.Set) {
	if !slices.Contains(d.pools, cpus) {
		d.pools, d.room = append(d.pools, cpus), append(d.room, float64(cpus.Len()))
	}
}

// deal gives a grain in turn to each claim that wants more and is within its limits. It
// returns the total for the greedy claim, which is taken to want everything.
func (d *division) deal(greedy int) float64 {
	free := slices.Clone(d.room)
	// The greedy claim comes first in each turn, so it cannot be left with none.
	wanting := []int{greedy}
	for i := range d.claims {
		if i != greedy {
			wanting = append(wanting, i)
		}
	}
	for level := 0.0; ; level += grain {
		wanting = slices.DeleteFunc(wanting, func(i int) bool {
			wants := d.claims[i].limit
			if i != greedy {
				wants = min(wants, d.claims[i].demand)
			}
			if level+grain/2 > wants || slices.ContainsFunc(d.within[i], func(p int) bool { return free[p] < grain }) {
				return true
			}
			for _, p := range d.within[i] {
				free[p] -= grain
			}
			return false
		})
		if len(wanting) == 0 || wanting[0] != greedy {
			return level
		}
	}
}

// settle rounds a share to Ps. It keeps the old number while the share is near
// it, unless the process can have all that it can use.
func settle(old int, share, limit float64) int {
	if share+grain > limit {
		return int(math.Ceil(limit))
	}
	if old > 0 && math.Abs(share-float64(old)) < max(0.7, 0.1*float64(old)) {
		return old
	}
	return max(int(math.Round(share)), 1)
}
