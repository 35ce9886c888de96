package topology

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// kindGap is the ratio between two ratings that makes them different kinds.
// Cores of one design are binned up to 5% apart; designs lie 25% or more apart.
const kindGap = 1.15

// kinds groups the cores by design. No single file shows that on every machine, so it takes
// the most direct evidence that shows a difference.
func (r *reader) kinds(cores []Core) []Kind {
	frequency := r.ratings(cores, "cpufreq/cpuinfo_max_freq")
	groups := r.intelKinds(cores)
	if len(groups) < 2 {
		groups = r.ratedKinds(cores, frequency)
	}
	kinds := make([]Kind, len(groups))
	for i, group := range groups {
		kinds[i] = Kind{Name: kindName(i, len(groups)), MaxMHz: int(best(group, frequency) / 1000)}
		for _, core := range group {
			kinds[i].CPUs = kinds[i].CPUs.Union(core.CPUs)
		}
	}
	return kinds
}

func kindName(rank, kinds int) string {
	switch {
	case kinds == 1:
		return "uniform"
	case rank == 0:
		return "performance"
	case rank == kinds-1:
		return "efficiency"
	}
	return "middle"
}

// intelKinds uses the performance counters' devices, of which a hybrid Intel
// processor has one for each design. It returns nil unless they cover every core.
func (r *reader) intelKinds(cores []Core) [][]Core {
	var groups [][]Core
	for _, device := range []string{"cpu_core", "cpu_atom", "cpu_lowpower"} {
		cpus, _ := r.list("sys/devices/" + device + "/cpus")
		var group, rest []Core
		for _, core := range cores {
			if cpus.Contains(core.CPUs.Min()) {
				group = append(group, core)
			} else {
				rest = append(rest, core)
			}
		}
		if cores = rest; len(group) > 0 {
			groups = append(groups, group)
		}
	}
	if len(cores) > 0 {
		return nil
	}
	return groups
}

// ratedKinds groups the cores by Arm's part numbers, or else by the gaps in
// their ratings, fastest first.
func (r *reader) ratedKinds(cores []Core, frequency map[Core]int64) [][]Core {
	capacity := r.ratings(cores, "cpu_capacity")
	if groups := r.armKinds(cores); len(groups) > 1 {
		slices.SortStableFunc(groups, func(a, b []Core) int {
			return cmp.Or(cmp.Compare(best(b, capacity), best(a, capacity)), cmp.Compare(best(b, frequency), best(a, frequency)))
		})
		return groups
	}
	if groups := splitAtGaps(cores, capacity); len(groups) > 1 {
		return groups
	}
	if frequency == nil {
		frequency = r.ratings(cores, "cpufreq/base_frequency")
	}
	return splitAtGaps(cores, frequency)
}

func (r *reader) armKinds(cores []Core) [][]Core {
	const implementerAndPart = 0xff00fff0 // the rest of the register is the revision
	byPart := map[uint64][]Core{}
	for _, core := range cores {
		text, _ := r.text(cpuFile(core.CPUs.Min(), "regs/identification/midr_el1"))
		id, err := strconv.ParseUint(text, 0, 64)
		if err != nil {
			return nil
		}
		byPart[id&implementerAndPart] = append(byPart[id&implementerAndPart], core)
	}
	var groups [][]Core
	for _, part := range slices.Sorted(maps.Keys(byPart)) {
		groups = append(groups, byPart[part])
	}
	return groups
}

// ratings reads one number for each core, or returns nil if a core lacks it.
func (r *reader) ratings(cores []Core, name string) map[Core]int64 {
	ratings := make(map[Core]int64, len(cores))
	for _, core := range cores {
		// A frequency driver may answer "<unknown>", which is not malformed.
		text, _ := r.text(cpuFile(core.CPUs.Min(), name))
		n, err := parseNumber(text)
		if err != nil || n <= 0 {
			return nil
		}
		ratings[core] = n
	}
	return ratings
}

func best(cores []Core, ratings map[Core]int64) int64 {
	var top int64
	for _, core := range cores {
		top = max(top, ratings[core])
	}
	return top
}

func splitAtGaps(cores []Core, ratings map[Core]int64) [][]Core {
	cores = slices.Clone(cores)
	slices.SortStableFunc(cores, func(a, b Core) int { return cmp.Compare(ratings[b], ratings[a]) })
	var groups [][]Core
	start := 0
	for i := 1; i < len(cores); i++ {
		if float64(ratings[cores[i-1]]) > kindGap*float64(ratings[cores[i]]) {
			groups, start = append(groups, cores[start:i]), i
		}
	}
	return append(groups, cores[start:])
}
