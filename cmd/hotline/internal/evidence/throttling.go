package evidence

import "time"

// Throttling is what CPU quotas did to a process.
type Throttling struct {
	Wall time.Duration `json:"wall_ns"`
	// Quotas lists the cgroups with a quota, from the process's own upwards.
	Quotas []Quota `json:"quotas,omitempty"`
	// ParentsHidden says that there are cgroups above those that could be read, as
	// there are in a container.
	ParentsHidden bool `json:"parents_hidden,omitempty"`
}

// A Quota is one cgroup's CPU limit and its effect.
type Quota struct {
	Cgroup    string        `json:"cgroup"`
	Version   int           `json:"version"`
	Inherited bool          `json:"inherited,omitempty"` // it is a parent of the process's cgroup
	Quota     time.Duration `json:"quota_ns"`            // the CPU time allowed in each Period
	Period    time.Duration `json:"period_ns"`

	Periods   int64 `json:"periods"`   // in which the group wanted to run
	Throttled int64 `json:"throttled"` // of those, the ones in which it was stopped
	// Stopped is the time for which it was stopped, summed over CPUs. It covers
	// every process in the group.
	Stopped time.Duration `json:"stopped_ns"`
}
