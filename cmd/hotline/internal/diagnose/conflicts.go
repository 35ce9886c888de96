package diagnose

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A claim says why one party to a line is slow.
type claim struct {
	line  *evidence.Line
	party int
	// falsely says that padding would cure it. The writer and the victim are then
	// the two sides of its main conflict; otherwise the writer is the bytes that
	// are fought over.
	falsely        bool
	writer, victim int
}

func (c claim) self() *evidence.Party    { return &c.line.Parties[c.party] }
func (c claim) culprit() *evidence.Party { return &c.line.Parties[c.writer] }

// An edge is a conflict, by the best evidence that its line has.
type edge struct {
	writer, victim int
	count, apart   int64
}

func (e edge) has(party func(int) bool) bool { return party(e.writer) || party(e.victim) }

// proof returns how much shows that a line is shared.
func proof(line *evidence.Line) (watched, pairs int64) {
	for _, c := range line.Conflicts {
		// One coincidence of two samples may make several conflicts.
		watched, pairs = watched+c.Watched, max(pairs, c.Sampled)
	}
	return watched, pairs
}

func edgesOf(line *evidence.Line) []edge {
	watched, pairs := proof(line)
	if watched < minWatched && line.Hits > 0 && (line.Missed < mostly && pairs < 2*minPairs || pairs < minPairs) {
		return nil // watchpoints looked, and they are the better judge
	}
	var edges []edge
	for _, c := range line.Conflicts {
		e := edge{c.Writer, c.Victim, c.Watched, c.Apart}
		if watched < minWatched {
			e.count, e.apart = c.Sampled, c.SampledApart
		}
		if e.count > 0 {
			edges = append(edges, e)
		}
	}
	return edges
}

// sameBytes reports whether two parties use the same datum. The words of one
// lock or one slice header are the same datum, and a nil check uses none.
func sameBytes(p, q *evidence.Party) bool {
	if p.Access == evidence.NilCheck || q.Access == evidence.NilCheck {
		return false
	}
	if p.Overlaps(q) {
		return true
	}
	if len(p.Path) == 0 || len(q.Path) == 0 {
		return false
	}
	a, b := p.Path[len(p.Path)-1], q.Path[len(q.Path)-1]
	return a.Placed && b.Placed && a.Start == b.Start && a.Type == b.Type
}

// judge returns a claim for each party to a line, or none if it is not shared.
func judge(line *evidence.Line) []claim {
	j := lineJudge{line: line, edges: edgesOf(line)}
	if len(j.edges) == 0 {
		return nil
	}
	for i := range line.Parties {
		same := j.sum(j.at(i), func(e edge) int64 {
			if j.overSameBytes(e) {
				return e.count
			}
			return 0
		})
		j.truly = append(j.truly, same > 0 && ratio(same, j.total(j.at(i))) >= minSame)
	}
	var claims []claim
	for i := range line.Parties {
		// A party that no conflict happened to catch suffers from the line's.
		involved := j.at(i)
		if j.total(involved) == 0 {
			involved = func(int) bool { return true }
		}
		claims = append(claims, j.claim(i, involved))
	}
	return claims
}

type lineJudge struct {
	line  *evidence.Line
	edges []edge
	truly []bool // by party
}

// at returns a test for the parties that use the same bytes as party i.
func (j *lineJudge) at(i int) func(int) bool {
	return func(k int) bool { return k == i || sameBytes(&j.line.Parties[i], &j.line.Parties[k]) }
}

func (j *lineJudge) overSameBytes(e edge) bool {
	return sameBytes(&j.line.Parties[e.writer], &j.line.Parties[e.victim])
}

func (j *lineJudge) sum(involved func(int) bool, of func(edge) int64) (total int64) {
	for _, e := range j.edges {
		if e.has(involved) {
			total += of(e)
		}
	}
	return total
}

func (j *lineJudge) total(involved func(int) bool) int64 {
	return j.sum(involved, func(e edge) int64 { return e.count })
}

// spared returns the conflicts that padding would prevent. A victim whose own
// bytes are fought over would miss anyway, and so would one under a lock that is.
func (j *lineJudge) spared(e edge) int64 {
	if j.overSameBytes(e) || j.truly[e.victim] {
		return 0
	}
	return e.apart
}

func (j *lineJudge) claim(i int, involved func(int) bool) claim {
	c := claim{line: j.line, party: i}
	c.falsely = !j.truly[i] && ratio(j.sum(involved, j.spared), j.total(involved)) >= minApart
	weight := func(e edge) int64 {
		switch {
		case !e.has(involved):
			return -1
		case c.falsely:
			return j.spared(e)
		}
		return e.count - j.spared(e)
	}
	main := slices.MaxFunc(j.edges, func(a, b edge) int { return int(weight(a) - weight(b)) })
	c.writer, c.victim = main.writer, main.victim
	switch {
	case c.falsely:
	case j.truly[i]:
		c.writer = i
	case j.truly[main.victim] && !j.truly[main.writer]:
		c.writer = main.victim
	}
	return c
}
