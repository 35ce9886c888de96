package executor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/topology"
)

const (
	defaultRoom = 1024 // in a shard's queue
	leastRoom   = 256  // below this, a lane is not split, so that any pop makes room for any submitter
)

// A plan is what submitters need of a layout. It does not change once published.
type plan struct {
	*layout
	byCPU  bool      // a submitter's shard goes by its CPU, rather than its P
	routes [][]*lane // by routeIndex; nil until first used, and while a node has no worker
}

// A seat is one worker's part of a plan.
type seat struct {
	plan  *plan
	site  *site
	cpus  topology.Set // to pin to; empty for none
	lanes []*lane      // heaviest first
}

func (e *Executor) routeIndex(r route) int {
	i := 2 * ((r.node+1)*len(e.classes) + r.class)
	if r.keyed {
		i++
	}
	return i
}

// lanesFor returns the lanes of a route that the plan lacks, making them if need be.
func (e *Executor) lanesFor(r route) ([]*lane, error) {
	if r.node != anyNode && e.plan.Load().cpusOn(r.node).IsEmpty() {
		e.refreshIfDue() // an idle executor has not been watching
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.plan.Load().layout
	switch {
	case e.stopped:
		return nil, ErrClosed
	case r.node != anyNode && l.cpusOn(r.node).IsEmpty():
		return nil, l.noWorkerOn(r.node)
	case r.node != anyNode && e.cannotPin != nil:
		return nil, fmt.Errorf("executor: cannot run a task on node %d: %w", r.node, e.cannotPin)
	case e.lanes[r] == nil:
		e.addLanes(r)
		e.publish(l)
	}
	return e.lanes[r], nil
}

func (l *layout) noWorkerOn(node int) error {
	var nodes []int
	for _, g := range l.groups {
		nodes = append(nodes, g.Node)
	}
	return fmt.Errorf("executor: no worker is on node %d; choose from %v", node, topology.NewSet(nodes...))
}

// addLanes makes a route's lanes. The caller holds e.mu, and must publish.
func (e *Executor) addLanes(r route) {
	var lanes []*lane
	if r.keyed {
		owners := e.keyOwners(r.node)
		for _, w := range owners {
			lanes = append(lanes, newLane(r, w, 1, max(e.queueSize/len(owners), min(e.queueSize, leastRoom))))
		}
	} else {
		lanes = append(lanes, newLane(r, nil, e.shards, e.queueSize))
	}
	if e.lanes[r] = lanes; e.isClosing() {
		for _, l := range lanes {
			l.close()
		}
	}
}

// keyOwners returns the workers that share a node's keys. They are chosen once,
// for all classes, since a key that changed hands could run twice at once.
func (e *Executor) keyOwners(node int) []*worker {
	if e.owners[node] == nil {
		for _, w := range e.workers {
			if !w.spare && (node == anyNode || w.site.Node == node) {
				e.owners[node] = append(e.owners[node], w)
			}
		}
	}
	return e.owners[node]
}

// assign gives each of l's places a worker, moving workers as little as it can
// and hiring if there are too few. The rest become spares, which serve only
// their keys. The caller holds e.mu, and must publish.
func (e *Executor) assign(l *layout) {
	open := make([]*site, l.workers)
	for i := range open {
		open[i] = l.site(i)
	}
	for _, w := range e.workers {
		w.spare = true
	}
	for _, key := range []func(*site) int{
		func(s *site) int { return s.ID },
		func(s *site) int { return s.Node },
		func(*site) int { return 0 },
	} {
		free := map[int][]*worker{}
		for _, w := range e.workers {
			if w.spare {
				free[key(w.site)] = append(free[key(w.site)], w)
			}
		}
		open = slices.DeleteFunc(open, func(s *site) bool {
			ws := free[key(s)]
			if len(ws) > 0 {
				ws[0].site, ws[0].spare, free[key(s)] = s, false, ws[1:]
			}
			return len(ws) > 0
		})
	}
	for _, s := range open {
		e.workers = append(e.workers, newWorker(e, s))
	}
	for i, w := range e.workers {
		if w.spare {
			w.site = l.siteNear(w.site, i)
		}
	}
}

// siteNear returns a site that has a worker, on old's node if possible. Spares
// with different values of turn are spread out.
func (l *layout) siteNear(old *site, turn int) *site {
	for i := range l.workers {
		if s := l.site((turn + i) % l.workers); s.Node == old.Node {
			return s
		}
	}
	return l.site(turn % l.workers)
}

// publish makes a plan and seats from l and the lanes, and has every worker
// take its seat. The caller holds e.mu.
func (e *Executor) publish(l *layout) {
	p := &plan{layout: l, byCPU: e.host.cheapCPU && (e.pinning != Unpinned || len(l.groups) > 1)}
	served := map[*worker][]*lane{}
	for r, lanes := range e.lanes {
		if i := e.routeIndex(r); r.node == anyNode || !l.cpusOn(r.node).IsEmpty() {
			p.routes = append(p.routes, make([][]*lane, max(i+1-len(p.routes), 0))...)
			p.routes[i] = lanes
		}
		if r.keyed {
			for _, lane := range lanes {
				served[lane.owner] = append(served[lane.owner], lane)
			}
			continue
		}
		groups := l.groupsFor(r.class, r.node)
		for _, w := range e.workers {
			if !w.spare && groups[w.site.group] {
				served[w] = append(served[w], lanes[0])
			}
		}
	}
	e.plan.Store(p)
	for _, w := range e.workers {
		s := &seat{plan: p, site: w.site, lanes: served[w]}
		slices.SortFunc(s.lanes, func(a, b *lane) int {
			return cmp.Or(e.classes[b.class].weight-e.classes[a.class].weight, e.routeIndex(b.route)-e.routeIndex(a.route))
		})
		switch e.pinning {
		case PinToGroup:
			s.cpus = l.groups[w.site.group].CPUs
		case PinToCPU:
			s.cpus = topology.NewSet(w.site.ID)
		}
		if w.nextSeat.Swap(s) == nil {
			e.running++
			go w.run(nil)
		}
	}
	for len(e.asleep) > 0 {
		e.wakeWorker(e.asleep[len(e.asleep)-1])
	}
}
