package topology

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// A Cgroup is one control group in the CPU controller's hierarchy.
type Cgroup struct {
	Version int    `json:"version"` // 1 or 2
	Path    string `json:"path"`    // its name, as in /proc/PID/cgroup
	Dir     string `json:"dir"`     // its directory in the fs.FS, as in "sys/fs/cgroup/app"

	// The group may use Quota of CPU time in each Period. Both are 0 if it has no
	// quota of its own.
	Quota  time.Duration `json:"quota_ns"`
	Period time.Duration `json:"period_ns"`
}

// CPUs returns the group's own quota as a number of CPUs, or 0 if it has none.
func (g Cgroup) CPUs() float64 {
	if g.Period <= 0 {
		return 0
	}
	return float64(g.Quota) / float64(g.Period)
}

// A membership is the cgroups that one process belongs to.
type membership struct {
	r      *reader
	dir    string            // the process's, under proc
	paths  map[string]string // by version 1 controller; "" is the version 2 hierarchy
	mounts []mount           // the caller's
}

func (r *reader) membership(dir string) membership {
	m := membership{r: r, dir: dir, paths: map[string]string{}, mounts: r.mounts("proc/self")}
	text, _ := r.text(dir + "/cgroup")
	for line := range strings.Lines(text) {
		if parts := strings.SplitN(strings.TrimRight(line, "\r\n"), ":", 3); len(parts) == 3 {
			for controller := range strings.SplitSeq(parts[1], ",") {
				m.paths[controller] = parts[2]
			}
		}
	}
	if len(m.paths) == 0 {
		// hwloc's snapshots record this file alone, which fits either version.
		if name, ok := r.text(dir + "/cpuset"); ok {
			m.paths[""] = name
			if slices.ContainsFunc(m.mounts, func(mt mount) bool { return mt.serves("cpuset") }) {
				m.paths["cpuset"] = name
			}
		}
	}
	return m
}

// chain returns the process's cgroup for a controller, and then its visible parents.
func (m membership) chain(controller string) []Cgroup {
	// On a hybrid host a controller is in version 2 only if version 1 lacks it.
	if _, ok := m.paths[controller]; !ok {
		controller = ""
	}
	name, ok := m.paths[controller]
	if !ok {
		return nil
	}
	if chain := m.longestChain(m.mounts, "", controller, name); chain != nil || m.dir == "proc/self" {
		return chain
	}
	// From one container, another's cgroup shows only through that one's mounts.
	return m.longestChain(m.r.mounts(m.dir), m.dir+"/root", controller, name)
}

// longestChain picks the mount that shows the most parents.
func (m membership) longestChain(mounts []mount, root, controller, name string) []Cgroup {
	var longest []Cgroup
	for _, mt := range mounts {
		if !mt.serves(controller) {
			continue
		}
		if chain := mt.chain(root, name); len(chain) > len(longest) {
			if _, err := fs.Stat(m.r.fsys, chain[0].Dir); err == nil {
				longest = chain
			}
		}
	}
	return longest
}

// cpuset returns the effective "cpus" or "mems" of the process's cpuset. A
// group without the controller is bound by its nearest parent that has it.
func (m membership) cpuset(resource string) (Set, bool) {
	names := []string{"cpuset." + resource + ".effective", "cpuset.effective_" + resource, "cpuset." + resource, resource}
	for _, g := range m.chain("cpuset") {
		for _, name := range names {
			if s, _ := m.r.list(path.Join(g.Dir, name)); !s.IsEmpty() {
				return s, true
			}
		}
	}
	return Set{}, false
}

func (m membership) quotas() []Cgroup {
	chain := m.chain("cpu")
	for i, g := range chain {
		var micros [2]int64 // quota and period
		if g.Version == 2 {
			micros, _ = parsed(m.r, path.Join(g.Dir, "cpu.max"), parseCPUMax)
		} else if micros[0], _ = m.r.number(path.Join(g.Dir, "cpu.cfs_quota_us")); micros[0] > 0 {
			micros[1], _ = m.r.number(path.Join(g.Dir, "cpu.cfs_period_us"))
		}
		if micros[0] > 0 && micros[1] > 0 {
			chain[i].Quota = time.Duration(micros[0]) * time.Microsecond
			chain[i].Period = time.Duration(micros[1]) * time.Microsecond
		}
	}
	return chain
}

// parseCPUMax reads "QUOTA PERIOD" or "max PERIOD".
func parseCPUMax(text string) (micros [2]int64, err error) {
	fields := strings.Fields(text)
	if len(fields) > 0 && fields[0] == "max" {
		return micros, nil
	}
	if len(fields) != len(micros) {
		return micros, fmt.Errorf("%.40q is not a quota and a period", text)
	}
	for i, f := range fields {
		if micros[i], err = parseNumber(f); err != nil {
			return [2]int64{}, err
		}
	}
	return micros, nil
}
