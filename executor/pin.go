package executor

import "time"

// repinAfter keeps a worker whose CPUs are gone from asking for them at every task.
const repinAfter = 100 * time.Millisecond

// servePinned serves on the seat's CPUs. If they have just gone, it serves
// unpinned until they are back or the layout has caught up.
func (w *worker) servePinned() {
	w.pinned, w.pinnedAt = !w.seat.cpus.IsEmpty(), time.Now()
	if !w.pinned || !w.e.host.tryOn(w.seat.cpus, w.serve) {
		w.pinned = false
		w.serve()
	}
}

// hasStrayed reports whether the worker should be pinned again. The kernel
// frees a thread whose CPUs are unplugged, and they may be back before the
// executor has seen them go.
func (w *worker) hasStrayed() bool {
	if w.seat.cpus.IsEmpty() {
		return false
	}
	if cpu, _ := w.e.host.current(); w.pinned && (cpu < 0 || w.seat.cpus.Contains(cpu)) {
		return false
	}
	return time.Since(w.pinnedAt) > repinAfter
}

// runFor runs a task of lane l on the CPUs that are meant for it.
func (r *runner) runFor(l *lane, task func()) {
	p, cpus := r.seat.plan, r.seat.cpus
	switch {
	case l.node != anyNode:
		r.runOnNode(l.node, task)
		return
	case l.keyed:
		cpus = l.owner.nextSeat.Load().cpus
	case !p.runs[l.class][r.seat.site.group]:
		cpus = p.cpusFor(l.class)
	}
	if cpus.IsEmpty() || r.pinned && cpus == r.seat.cpus || !r.e.host.tryOn(cpus, task) {
		task()
	}
}

// runOnNode runs task on a node, going there if the runner is not held there
// already. If no CPU of the node can be had, it runs the task where it is.
func (r *runner) runOnNode(node int, task func()) {
	if !r.isHeldOn(node) && r.visit(node, task) {
		return
	}
	task()
}

func (r *runner) isHeldOn(node int) bool {
	if len(r.seat.plan.machine.Nodes) == 1 {
		return true
	}
	if !r.pinned || r.seat.site.Node != node {
		return false
	}
	cpu, _ := r.e.host.current()
	return r.seat.cpus.Contains(cpu)
}

func (r *runner) visit(node int, task func()) (ran bool) {
	for e := r.e; ; {
		cpus := e.plan.Load().cpusOn(node)
		if cpus.IsEmpty() {
			return false
		}
		if e.host.tryOn(cpus, task) {
			return true
		}
		if e.refresh(); e.plan.Load().cpusOn(node) == cpus {
			return e.host.tryOn(cpus, task) // they may have gone and come back
		}
	}
}
