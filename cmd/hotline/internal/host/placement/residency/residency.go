// Package residency sets where a process's memory lies against where its
// threads run.
package residency

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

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

// Observe watches the process pid for d. fsys is the root of the machine t.
func Observe(ctx context.Context, fsys fs.FS, t *topology.Topology, pid int, d time.Duration) (*Report, error) {
	o := observer{fsys: fsys, machine: t, dir: "proc/" + strconv.Itoa(pid), nodes: map[int]*Node{}}
	for _, n := range t.Nodes {
		o.node(n.ID)
	}
	r := &Report{Schema: 1, PID: pid, Seconds: d.Seconds(), Policies: map[string]int64{}}
	name, err := fs.ReadFile(fsys, o.dir+"/comm")
	if r.Name = strings.TrimSpace(string(name)); err == nil {
		err = o.readMemory(r.Policies) // first, since it is what may be denied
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

type observer struct {
	fsys    fs.FS
	machine *topology.Topology
	dir     string
	nodes   map[int]*Node
}

func (o *observer) node(id int) *Node {
	if o.nodes[id] == nil {
		o.nodes[id] = &Node{ID: id}
	}
	return o.nodes[id]
}

func (o *observer) readMemory(policies map[string]int64) error {
	data, err := fs.ReadFile(o.fsys, o.dir+"/numa_maps")
	if errors.Is(err, fs.ErrNotExist) && len(o.machine.Nodes) == 1 {
		return o.readStatus(policies) // a kernel without NUMA
	}
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(data)) {
		m, err := parseMapping(line)
		if err != nil {
			return fmt.Errorf("/%s/numa_maps: %w", o.dir, err)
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

func (o *observer) readStatus(policies map[string]int64) error {
	data, err := fs.ReadFile(o.fsys, o.dir+"/status")
	n := o.node(o.machine.Nodes[0].ID)
	for line := range strings.Lines(string(data)) {
		var kib int64
		if _, err := fmt.Sscanf(line, "RssAnon: %d", &kib); err == nil {
			n.Anonymous, policies["default"] = kib<<10, kib<<10
		} else if _, err := fmt.Sscanf(line, "RssFile: %d", &kib); err == nil {
			n.Files = kib << 10
		}
	}
	return err
}

// watchThreads credits the CPU time of each thread, between two looks, to the
// node on which it is then found.
func (o *observer) watchThreads(ctx context.Context, d time.Duration) error {
	end := time.Now().Add(d)
	var before map[string]thread
	for {
		now, err := o.readThreads()
		if err != nil {
			return err
		}
		last := before != nil && !time.Now().Before(end)
		for tid, th := range now {
			id := o.machine.NodeOf(th.cpu)
			if id < 0 {
				continue
			}
			if before != nil {
				o.node(id).CPUSeconds += max(th.ran-before[tid].ran, 0).Seconds()
			}
			if last {
				o.node(id).Threads++
			}
		}
		if before = now; last {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pollInterval, time.Until(end))):
		}
	}
}

func (o *observer) readThreads() (map[string]thread, error) {
	entries, err := fs.ReadDir(o.fsys, o.dir+"/task")
	threads := make(map[string]thread, len(entries))
	for _, e := range entries {
		name := o.dir + "/task/" + e.Name() + "/stat"
		data, err := fs.ReadFile(o.fsys, name)
		if err != nil {
			continue // it has just ended
		}
		if threads[e.Name()], err = parseThread(string(data)); err != nil {
			return nil, fmt.Errorf("/%s: %w", name, err)
		}
	}
	return threads, err
}
