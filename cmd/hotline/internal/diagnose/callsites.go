package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A callSite is a line of the user's code that calls into the runtime.
type callSite struct {
	frame  evidence.Frame
	verb   string
	stack  evidence.StackID // its heaviest
	weight float64
	share  float64 // of CPU time
	most   float64 // the weight of stack
}

// A siteSet gathers stacks by their call sites.
type siteSet struct {
	u     *runtimeUse
	sites map[evidence.Frame]*callSite
}

func (u *runtimeUse) newSiteSet() siteSet { return siteSet{u, map[evidence.Frame]*callSite{}} }

func (set siteSet) add(stack evidence.StackID, verb string, weight, share float64) {
	frame, ok := set.u.userSite(stack)
	if !ok || weight+share <= 0 || frame.ImportPath() == "testing" || isForcedGC(set.u.run, stack) {
		return
	}
	frame.Inlined = false
	s := set.sites[frame]
	if s == nil {
		s = &callSite{frame: frame, verb: verb, stack: stack}
		set.sites[frame] = s
	}
	s.weight += weight
	s.share += share
	if weight > s.most {
		s.stack, s.verb, s.most = stack, verb, weight
	}
}

// addSamples adds the CPU time of the given activities.
func (set siteSet) addSamples(verb func(evidence.StackID) string, acts ...activity) {
	for i, act := range set.u.activity {
		if stack := evidence.StackID(i); slices.Contains(acts, act) && set.u.shares[stack] > 0 {
			set.add(stack, verb(stack), set.u.shares[stack], set.u.shares[stack])
		}
	}
}

func always(verb string) func(evidence.StackID) string {
	return func(evidence.StackID) string { return verb }
}

// ranked returns the sites, the heaviest first.
func (set siteSet) ranked() []callSite {
	var sites []callSite
	for s := range maps.Values(set.sites) {
		sites = append(sites, *s)
	}
	slices.SortFunc(sites, func(a, b callSite) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.stack, b.stack))
	})
	return sites
}
