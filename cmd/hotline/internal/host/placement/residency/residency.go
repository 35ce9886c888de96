// Package residency compares where a process's memory is with where its threads run.
package residency

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/topology"
)

// pollInterval is how often each thread's CPU is looked up.
const pollInterval = 50 * time.Millisecond

// A Report is where a process was during one observation.
type Report struct {
	Schema  int     `json:"schema"`
	PID     int     `json:"pid"`
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	Nodes   []Node  `json:"nodes"`

	// Policies holds the bytes of anonymous memory under each memory policy.
	Policies map[string]int64 `json:"policies"`

	// Remote is a model: the share of accesses that would cross nodes if every
	// thread used all anonymous memory alike. It is nil if no thread ran.
	Remote *float64 `json:"modelled_remote_share"`

	Placement string `json:"placement"` // one-node, idle, local, remote, interleaved, lopsided or spread
	Advice    string `json:"advice"`
}

// A Node is a process's part of one NUMA node.
type Node struct {
	ID         int     `json:"id"`
	Anonymous  int64   `json:"anonymous_bytes"` // the heap, the stacks and other private memory
	Files      int64   `json:"file_bytes"`
	CPUSeconds float64 `json:"cpu_seconds"`
	Threads    int     `json:"threads"` // that last ran here
}

// Observe watches the process pid for d, on this machine, whose topology is t.
func Observe(ctx context.Context, t *topology.Topology, pid int, d time.Duration) (*Report, error) {
	o := &observer{root: procfs.DefaultMountPoint, pid: pid, machine: t, sleep: wait.Sleep}
	return o.observe(ctx, d)
}

type observer struct {
	root    string // stands for /proc
	pid     int
	machine *topology.Topology
	sleep   func(context.Context, time.Duration) bool

	fs    procfs.FS
	nodes map[int]*Node
}

func (o *observer) observe(ctx context.Context, d time.Duration) (*Report, error) {
	pid := o.pid
	o.nodes = map[int]*Node{}
	for _, n := range o.machine.Nodes {
		o.node(n.ID)
	}
	r := &Report{Schema: 1, PID: pid, Seconds: d.Seconds(), Policies: map[string]int64{}}
	status, err := o.open()
	if r.Name = status.Name; err == nil {
		err = o.readMemory(status, r.Policies) // first, since it is what may be denied
	}
	if err == nil {
		err = o.watchThreads(ctx, d)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("process %d does not exist, or has ended", pid)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; run as the owner of process %d, or as root", err, pid)
	case err != nil:
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(o.nodes)) {
		r.Nodes = append(r.Nodes, *o.nodes[id])
	}
	if r.total().Anonymous == 0 {
		return nil, fmt.Errorf("process %d has no memory of its own: it is a kernel thread, or has ended", pid)
	}
	r.judge()
	return r, nil
}

func (o *observer) node(id int) *Node {
	if o.nodes[id] == nil {
		o.nodes[id] = &Node{ID: id}
	}
	return o.nodes[id]
}

func (o *observer) open() (status procfs.ProcStatus, err error) {
	if o.fs, err = procfs.NewFS(o.root); err != nil {
		return status, err
	}
	p, err := o.fs.Proc(o.pid)
	if err != nil {
		return status, err
	}
	return p.NewStatus()
}

func (o *observer) readMemory(status procfs.ProcStatus, policies map[string]int64) error {
	name := filepath.Join(o.root, strconv.Itoa(o.pid), "numa_maps")
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) && len(o.machine.Nodes) == 1 { // a kernel without NUMA
		n := o.node(o.machine.Nodes[0].ID)
		n.Anonymous, n.Files = int64(status.RssAnon), int64(status.RssFile)
		policies["default"] = n.Anonymous
		return nil
	}
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(data)) {
		m, err := parseMapping(line)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for id, size := range m.bytes {
			if m.anonymous {
				o.node(id).Anonymous += size
				policies[m.policy] += size
			} else {
				o.node(id).Files += size
			}
		}
	}
	return nil
}

// watchThreads credits the CPU time of each thread, between two looks, to the
// node on which it is then found.
func (o *observer) watchThreads(ctx context.Context, d time.Duration) error {
	end := time.Now().Add(d)
	var before map[int]procfs.ProcStat
	for {
		now, err := o.readThreads()
		if err != nil {
			return err
		}
		last := before != nil && !time.Now().Before(end)
		for tid, th := range now {
			id := o.machine.NodeOf(int(th.Processor))
			if id < 0 {
				continue
			}
			if before != nil {
				o.node(id).CPUSeconds += max(ran(th)-ran(before[tid]), 0).Seconds()
			}
			if last {
				o.node(id).Threads++
			}
		}
		if before = now; last {
			return nil
		}
		if !o.sleep(ctx, min(pollInterval, time.Until(end))) {
			return ctx.Err()
		}
	}
}

func (o *observer) readThreads() (map[int]procfs.ProcStat, error) {
	all, err := o.fs.AllThreads(o.pid)
	threads := make(map[int]procfs.ProcStat, len(all))
	for _, thread := range all {
		if stat, err := thread.Stat(); err == nil { // or it has just ended
			threads[thread.PID] = stat
		}
	}
	return threads, err
}

// ran returns a thread's CPU time, which the kernel counts in hundredths of a second.
func ran(thread procfs.ProcStat) time.Duration {
	return time.Duration(thread.UTime+thread.STime) * 10 * time.Millisecond
}
