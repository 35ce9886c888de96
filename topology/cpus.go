package topology

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const cpuDir = "sys/devices/system/cpu"

func cpuFile(cpu int, name string) string { return cpuDir + "/cpu" + strconv.Itoa(cpu) + "/" + name }

func (r *reader) onlineCPUs() Set {
	const name = cpuDir + "/online"
	if online, _ := r.list(name); !online.IsEmpty() {
		return r.atMost(maxCPUs, name, online)
	}
	var b bitmap
	for cpu := range r.numbered(cpuDir, "cpu").All() {
		if state, ok := r.number(cpuFile(cpu, "online")); !ok || state != 0 {
			b.add(cpu)
		}
	}
	if len(b) == 0 && r.err == nil {
		_, err := r.read(name)
		r.err = fmt.Errorf("no CPUs in /%s (%w): /sys is masked or not mounted; "+
			"mount sysfs there (read-only will do), or read a snapshot that holds sys and proc",
			cpuDir, cmp.Or(err, errors.New("its list is empty")))
	}
	return b.set()
}

func (r *reader) model() string {
	// The kernel may query each CPU as its entry is read, so stop after the first.
	text, _ := r.head("proc/cpuinfo", 1024)
	for _, key := range []string{"model name", "cpu"} {
		if name, ok := field(strings.TrimPrefix(text, "\ufeff"), key); ok {
			return name
		}
	}
	return ""
}

// partition splits cpus into groups. It asks for the group of only one member
// of each, which on a large machine saves most of the reading.
func partition(cpus Set, groupOf func(cpu int) Set) []Set {
	var groups []Set
	for !cpus.IsEmpty() {
		cpu := cpus.Min()
		group := groupOf(cpu).Intersect(cpus).Union(NewSet(cpu))
		groups = append(groups, group)
		cpus = cpus.Minus(group)
	}
	return groups
}

// siblings reads one of a CPU's topology sets, under any of its names.
func (r *reader) siblings(cpu int, names ...string) Set {
	for _, name := range names {
		name = cpuFile(cpu, "topology/"+name)
		if s, ok := r.listOrMask(name+"_list", name); ok {
			return s
		}
	}
	return Set{}
}

func (r *reader) cores(online Set) []Core {
	var cores []Core
	for _, cpus := range partition(online, func(cpu int) Set { return r.siblings(cpu, "thread_siblings", "core_cpus") }) {
		cores = append(cores, Core{CPUs: cpus})
	}
	return cores
}

func (r *reader) packages(online Set) []Package {
	var packages []Package
	for i, cpus := range partition(online, func(cpu int) Set { return r.siblings(cpu, "core_siblings", "package_cpus") }) {
		id, _ := r.number(cpuFile(cpus.Min(), "topology/physical_package_id"))
		if id < 0 { // firmware that does not number its sockets
			id = int64(i)
		}
		if j := slices.IndexFunc(packages, func(p Package) bool { return p.ID == int(id) }); j >= 0 {
			packages[j].CPUs = packages[j].CPUs.Union(cpus)
		} else {
			packages = append(packages, Package{ID: int(id), CPUs: cpus})
		}
	}
	return packages
}

func (r *reader) caches(online Set) []Cache {
	caches := []Cache{}
	seen := map[Cache]bool{}
	sharers := map[int]Set{} // of each CPU's cache at the index before
	// The kernel numbers each CPU's caches from index0, without gaps.
	for index, cpus := 0, online; !cpus.IsEmpty(); index++ {
		var found Set
		designs := map[int64]Cache{}
		partition(cpus, func(cpu int) Set {
			c, ok := r.cache(cpuFile(cpu, "cache/index"+strconv.Itoa(index)+"/"), designs)
			if !ok {
				return sharers[cpu] // CPUs that share a cache share what lies beyond it
			}
			c.CPUs = c.CPUs.Intersect(online).Union(NewSet(cpu))
			for id := range c.CPUs.All() {
				sharers[id] = c.CPUs
			}
			found = found.Union(c.CPUs)
			if !seen[c] {
				seen[c] = true
				caches = append(caches, c)
			}
			return c.CPUs
		})
		cpus = found
	}
	slices.SortStableFunc(caches, func(a, b Cache) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.CPUs.Min(), b.CPUs.Min()))
	})
	return caches
}

// cache reads the cache in dir. designs holds, by size, the caches that other
// CPUs have at the same index: one of the same size is taken to be of the same
// level, type and line size, which halves the files that a large machine needs.
func (r *reader) cache(dir string, designs map[int64]Cache) (Cache, bool) {
	size, _ := parsed(r, dir+"size", parseSize)
	c, ok := designs[size]
	if !ok || size == 0 {
		level, ok := r.number(dir + "level")
		if !ok {
			return Cache{}, false
		}
		line, _ := r.number(dir + "coherency_line_size")
		c = Cache{Level: int(level), Type: Unified, Size: size, LineSize: int(line)}
		switch kind, _ := r.text(dir + "type"); kind {
		case "Data":
			c.Type = Data
		case "Instruction":
			c.Type = Instruction
		}
		designs[size] = c
	}
	c.CPUs, _ = r.listOrMask(dir+"shared_cpu_list", dir+"shared_cpu_map")
	return c, true
}

// parseSize reads a cache's size, as in "32K".
func parseSize(text string) (int64, error) {
	for i, suffix := range []string{"K", "M", "G"} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			n, err := parseNumber(digits)
			return n << (10 * (i + 1)), err
		}
	}
	return parseNumber(text)
}
