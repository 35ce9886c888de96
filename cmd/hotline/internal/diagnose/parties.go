package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxParties bounds a finding's parties.
const maxParties = 16

// partiesOf returns the costliest line among some claims, and their parties: all
// of that line's, and those of other lines that bring a new name or place.
func (a *analysis) partiesOf(claims []claim) (*evidence.Line, []Party) {
	weights := map[*evidence.Line]float64{}
	for _, c := range claims {
		weights[c.line] += a.weight(c)
	}
	main := slices.MaxFunc(linesOf(claims), func(p, q *evidence.Line) int { return cmp.Compare(weights[p], weights[q]) })

	// A culprit may have a claim of another finding, or be too rare to have any cost.
	claims = slices.Clone(claims)
	present := map[*evidence.Party]bool{}
	for _, c := range claims {
		present[c.self()] = true
	}
	for _, c := range claims {
		if !present[c.culprit()] {
			present[c.culprit()] = true
			claims = append(claims, claim{line: c.line, party: c.writer, writer: -1})
		}
	}
	slices.SortStableFunc(claims, func(p, q claim) int { return compareBools(q.line == main, p.line == main) })

	var parties []Party
	for _, c := range claims {
		p := a.lineParty(c.self())
		if c.line != main {
			p.Bytes = nil
		}
		i := slices.IndexFunc(parties, func(q Party) bool {
			return q.Name == p.Name && q.Access == p.Access && q.Position == p.Position && (p.Bytes == nil || q.Bytes != nil && *q.Bytes == *p.Bytes)
		})
		if i < 0 {
			i, parties = len(parties), append(parties, p)
		}
		if c.writer >= 0 {
			parties[i].Share += a.weight(c)
		}
	}
	return main, keepMain(parties)
}

// keepMain puts the costliest party of each name and access first, so that a
// list that is cut short still shows every side.
func keepMain(parties []Party) []Party {
	slices.SortStableFunc(parties, func(p, q Party) int { return cmp.Compare(q.Share, p.Share) })
	var first, rest []Party
	for _, p := range parties {
		p.Share = round(p.Share, 3)
		if slices.ContainsFunc(first, func(q Party) bool { return q.Name == p.Name && q.Access == p.Access }) {
			rest = append(rest, p)
		} else {
			first = append(first, p)
		}
	}
	parties = append(first, rest...)
	return parties[:min(len(parties), maxParties)]
}

func (a *analysis) lineParty(p *evidence.Party) Party {
	party := a.party(cmp.Or(a.run.Name(p.Path), fmt.Sprintf("offset %d", p.Offset)), accessOf(p), p.Stack)
	party.Path = p.Path
	party.Bytes = &Bytes{Offset: p.Offset, Size: p.Size, Atomic: p.Access == evidence.Atomic, NilCheck: p.Access == evidence.NilCheck}
	return party
}

func accessOf(p *evidence.Party) string {
	if p.Access.Writes() {
		return "write"
	}
	return "read"
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
