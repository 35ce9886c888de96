package numa

import (
	"fmt"

	"github.com/hotline-go/hotline/topology"
)

// A Policy says on which nodes new pages land. The zero Policy is the default:
// the node of the CPU that first touches the page. Policies compare with ==.
type Policy struct {
	mode  int // the kernel's
	nodes topology.Set
	bad   string // a node number that no machine has; reported when the policy is used
}

// The kernel's modes, and the flags that it may add to one.
const (
	modeDefault = iota
	modePrefer
	modeBind
	modeInterleave
	modeLocal
	modePreferMany
	modeWeightedInterleave

	modeFlags = 7 << 13
)

// maxNodes is the most nodes that Linux can be built for.
const maxNodes = 1024

// Bind takes pages from the given nodes alone, nearest first. When they are
// full, the kernel swaps or kills rather than use another node.
func Bind(nodes ...int) Policy { return newPolicy(modeBind, nodes) }

// Prefer takes pages from node while it has some, and then from the others.
func Prefer(node int) Policy { return newPolicy(modePrefer, []int{node}) }

// Interleave spreads pages over the given nodes in turn.
func Interleave(nodes ...int) Policy { return newPolicy(modeInterleave, nodes) }

func newPolicy(mode int, nodes []int) Policy {
	for _, node := range nodes {
		if node < 0 || node >= maxNodes {
			return Policy{mode: mode, bad: fmt.Sprint(node)}
		}
	}
	return Policy{mode: mode, nodes: topology.NewSet(nodes...)}
}

// Nodes returns the nodes that p names. The default policy names none.
func (p Policy) Nodes() topology.Set { return p.nodes }

// String describes p, as in "default", "bind:0" or "interleave:0-3".
func (p Policy) String() string {
	names := [...]string{"default", "prefer", "bind", "interleave", "local", "prefer-many", "weighted-interleave"}
	name := fmt.Sprint("mode-", p.mode&^modeFlags)
	if mode := p.mode &^ modeFlags; mode < len(names) {
		name = names[mode]
	}
	if nodes := p.nodes.String() + p.bad; nodes != "" {
		name += ":" + nodes
	}
	return name
}

// ThreadPolicy returns the policy of the calling thread. Outside [RunWithPolicy]
// that is the one the process was started with.
func ThreadPolicy() (Policy, error) {
	p, err := getPolicy()
	if withoutNUMA(err) {
		return Policy{}, nil
	}
	return p, err
}

// check makes sure that every node of p can give memory. The kernel would drop
// the others silently, or say only EINVAL if none is left.
func (p Policy) check() error {
	if p.bad != "" {
		return fmt.Errorf("node %s does not exist", p.bad)
	}
	if mode := p.mode &^ modeFlags; mode == modeDefault || mode == modeLocal {
		return nil
	}
	verify := func(t *topology.Topology) error { return t.CheckMemory(p.nodes) }
	allowed, err := allowedNodes()
	if err != nil {
		return withMachine(verify)
	}
	refused := p.nodes.Minus(allowed)
	if refused.IsEmpty() && !p.nodes.IsEmpty() {
		return nil
	}
	if err := withMachine(verify); err != nil {
		return err
	}
	return fmt.Errorf("node %d is outside this thread's cpuset; choose from %v", refused.Min(), allowed)
}

// adopt makes p the calling thread's policy.
func adopt(p Policy) (restore func() error, err error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	old, err := getPolicy()
	if err == nil {
		err = setPolicy(p)
	}
	if withoutNUMA(err) {
		return func() error { return nil }, nil
	}
	return func() error { return setPolicy(old) }, err
}
