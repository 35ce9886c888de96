package topology

import (
	"fmt"
	"io/fs"
	"math"
	"strconv"
)

// Limits is the part of a machine that one process may use.
type Limits struct {
	// CPUs are the online CPUs that the cpuset and the affinity of at least one
	// of the process's threads allow.
	CPUs Set `json:"cpus"`

	// Cpuset is the online CPUs that the cpuset allows: a thread can widen its
	// affinity to these, and no further.
	Cpuset Set `json:"cpuset"`

	// Nodes are the nodes from which the process may take memory.
	Nodes Set `json:"nodes"`

	// Quota is the tightest CPU quota of Cgroups, in CPUs. It is 0 for none.
	Quota float64 `json:"quota_cpus"`

	// Cgroups is the process's cgroup in the CPU controller's hierarchy, and then
	// each parent as far up as can be seen. If it is empty the quota is unknown:
	// the hierarchy is not mounted here.
	Cgroups []Cgroup `json:"cgroups,omitempty"`
}

// Parallelism returns how many threads can run at once without being throttled: the number of
// CPUs, or the quota rounded up if that is less. Unlike the Go runtime's default for
// GOMAXPROCS, it obeys the quotas of parent cgroups, and it can be 1.
func (l Limits) Parallelism() int {
	n := l.CPUs.Len()
	if l.Quota > 0 && l.Quota < float64(n) {
		n = int(math.Ceil(l.Quota))
	}
	return max(n, 1)
}

// ReadLimits reads the limits of the process pid, or of the caller if pid is 0.
// For this machine, fsys is Dir("/"). If there is no such process, the
// error matches [fs.ErrNotExist]. It works where /sys/devices is masked.
func ReadLimits(fsys fs.FS, pid int) (Limits, error) {
	r := &reader{fsys: fsys}
	process := "self"
	if pid != 0 {
		process = strconv.Itoa(pid)
		if _, err := fs.Stat(fsys, "proc/"+process); err != nil {
			return Limits{}, fmt.Errorf("no process %d: %w", pid, err)
		}
	}
	online := r.onlineCPUs()
	if r.err != nil {
		own, ok := r.status("proc/"+process, "Cpus_allowed_list")
		if !ok {
			return Limits{}, r.err
		}
		online, r.err = own, nil
	}
	l := r.limits(process, online)
	if r.err != nil {
		return Limits{}, r.err
	}
	return l, nil
}

// limits reads the limits of the process whose directory is proc/process.
func (r *reader) limits(process string, online Set) Limits {
	dir := "proc/" + process
	l := Limits{Cpuset: online, Nodes: r.onlineNodes()}
	if l.Nodes.IsEmpty() {
		l.Nodes = NewSet(0)
	}
	groups := r.membership(dir)
	if cpus, ok := groups.cpuset("cpus"); ok {
		l.Cpuset = online.Intersect(cpus)
	}
	if nodes, ok := r.status(dir, "Mems_allowed_list"); ok {
		l.Nodes = l.Nodes.Intersect(nodes)
	} else if nodes, ok := groups.cpuset("mems"); ok {
		l.Nodes = l.Nodes.Intersect(nodes)
	}
	l.CPUs = r.affinity(dir, l.Cpuset)
	l.Cgroups = groups.quotas()
	for _, g := range l.Cgroups {
		if cpus := g.CPUs(); cpus > 0 && (l.Quota == 0 || cpus < l.Quota) {
			l.Quota = cpus
		}
	}
	return l
}

// affinity returns the CPUs of cpuset that some thread may run on. The main
// thread alone would mislead: it may be pinned for a moment, like any other.
func (r *reader) affinity(dir string, cpuset Set) Set {
	cpus, ok := r.status(dir, "Cpus_allowed_list")
	if !ok || cpuset.Minus(cpus).IsEmpty() {
		return cpuset
	}
	threads, _ := fs.ReadDir(r.fsys, dir+"/task") // a snapshot may have none
	for _, thread := range threads {
		more, _ := r.status(dir+"/task/"+thread.Name(), "Cpus_allowed_list")
		if cpus = cpus.Union(more); cpuset.Minus(cpus).IsEmpty() {
			break
		}
	}
	return cpus.Intersect(cpuset)
}

// status reads a list from the status file of a process or thread.
func (r *reader) status(dir, key string) (Set, bool) {
	text, _ := r.text(dir + "/status")
	list, ok := field(text, key)
	s, err := ParseSet(list)
	if err != nil {
		r.fail(dir+"/status", err)
	}
	return s, ok && err == nil
}
