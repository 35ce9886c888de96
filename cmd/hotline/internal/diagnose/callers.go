package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxCallers bounds the parties that come from a site's callers.
const maxCallers = 6

// A caller is a line of code that takes part in a site.
type caller struct {
	frame  *frame
	verb   string
	stack  evidence.StackID // its heaviest
	most   float64          // the weight of stack
	weight float64          // CPUs or goroutines
	cpus   float64          // busy
}

// addCaller notes a frame's part in a site.
func (s *site) addCaller(f *frame, id evidence.StackID, verb string, weight, cpus float64) {
	if f == nil || weight <= 0 {
		return
	}
	c := s.callers[f.position()]
	if c == nil {
		c = &caller{frame: f}
		s.callers[f.position()] = c
	}
	c.weight, c.cpus = c.weight+weight, c.cpus+cpus
	if weight > c.most {
		c.stack, c.verb, c.most = id, verb, weight
	}
}

// bookCall books what is left of a stack, and notes the user's line in it.
func (a *analysis) bookCall(s *site, id evidence.StackID, verb string) {
	st := &a.stacks[id]
	s.addCaller(st.user, id, verb, st.cpus*st.left, st.cpus*st.left)
	a.book(s, id, 1)
}

func (s *site) rankedCallers() []*caller {
	return slices.SortedFunc(maps.Values(s.callers), func(p, q *caller) int {
		return cmp.Or(cmp.Compare(q.weight, p.weight), cmp.Compare(p.stack, q.stack), cmp.Compare(p.frame.Function, q.frame.Function))
	})
}

func (a *analysis) subjectOf(s *site) string {
	if s.subject != "" {
		return s.subject
	} else if callers := s.rankedCallers(); len(callers) > 0 {
		return a.name(callers[0].frame)
	}
	return "runtime"
}

// callerParties returns a site's main callers: the heaviest of each verb, and then others.
func (a *analysis) callerParties(s *site) []Party {
	var first, rest []Party
	callers := s.rankedCallers()
	for _, c := range callers {
		p := Party{
			Name: cmp.Or(s.subject, a.name(c.frame)), Access: c.verb, Function: a.name(c.frame), Position: c.frame.Position(),
			Share: round(ratio(c.cpus, a.busy), 3), Stack: c.stack,
		}
		if user := a.stacks[c.stack].user; user != nil && user.own && !c.frame.own {
			p.Caller = &Site{a.name(user), user.Position()}
		}
		if !slices.ContainsFunc(first, func(q Party) bool { return q.Access == p.Access }) {
			first = append(first, p)
		} else if c.weight >= largeSite*callers[0].weight && len(rest) < maxCallers {
			rest = append(rest, p)
		}
	}
	parties := append(first, rest...)
	return parties[:min(len(parties), maxCallers)]
}

// party describes the code at the top of a stack, in the user's terms.
func (a *analysis) party(name, access string, id evidence.StackID) Party {
	site, _ := a.run.Site(id)
	p := Party{Name: name, Access: access, Function: a.run.ShortName(site.Function), Position: site.Position(), Stack: id}
	if user := a.stacks[id].user; user != nil && user.own && user.Frame != site {
		p.Caller = &Site{a.name(user), user.Position()}
	}
	return p
}

// dominantPath returns the chain of functions, outermost first, through which
// most of some stacks' weight goes. It starts below the frame that skip accepts,
// if one does, and leaves out the runtime and other plumbing.
func (a *analysis) dominantPath(weights map[evidence.StackID]float64, skip func(*frame) bool) (path []step) {
	type walk struct {
		id     evidence.StackID
		frames []*frame // outermost first
	}
	var walks []walk
	for _, id := range slices.Sorted(maps.Keys(weights)) {
		w := walk{id: id}
		for f := range a.framesOf(id) {
			if skip != nil && skip(f) {
				break
			}
			if !f.plumbing || f.IsForeign() {
				w.frames = append(w.frames, f)
			}
		}
		slices.Reverse(w.frames)
		walks = append(walks, w)
	}
	total := sum(weights)
	for depth := 0; ; depth++ {
		through := map[string]float64{}
		for _, w := range walks {
			if depth < len(w.frames) {
				through[w.frames[depth].Function] += weights[w.id]
			}
		}
		if len(through) == 0 || through[ranked(through)[0]] <= mostly*total {
			return path
		}
		function := ranked(through)[0]
		walks = slices.DeleteFunc(walks, func(w walk) bool { return depth >= len(w.frames) || w.frames[depth].Function != function })
		heaviest := slices.MaxFunc(walks, func(p, q walk) int { return cmp.Compare(weights[p.id], weights[q.id]) })
		if len(path) == 0 || path[len(path)-1].frame.Function != function {
			path = append(path, step{heaviest.frames[depth], heaviest.id, through[function] / total})
		}
	}
}

// A step is a function on a dominant path.
type step struct {
	frame *frame
	stack evidence.StackID
	share float64
}
