package diagnose

import (
	"math"
	"slices"
	"strconv"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// To tell from counts alone what is worth fixing, a
// transfer is weighed against the memory accesses and calls, its ticks, that fit in the wait.
const (
	transferTicks = 50
	// A finding costs its cores at least minStall of their ticks, or keeps one
	// line moving for minLineBusy of the run. A line makes one move at a time,
	// so on many cores the second comes first.
	minStall    = 0.05
	minLineBusy = 0.5
	// What each core does only a few times is a start-up, however short the run.
	minTransfersEach = 16
	minWaitsEach     = 4
	// ticksPerOp makes an operation for tests and programs, which have no b.N.
	ticksPerOp = 1000
	// minWork is the fewest ticks that can show a finding.
	minWork = 10_000
	// minModelBusy is the fewest cores that a program under load keeps busy.
	minModelBusy = 0.02
)

// A ModelRun describes a run of the model engine.
type ModelRun struct {
	LineSize int    `json:"line_size"`
	Nodes    int    `json:"nodes,omitempty"`
	Seed     uint64 `json:"seed"`
	// Ops is b.N. Without it, an operation is a thousand memory accesses and calls.
	Ops int64 `json:"ops,omitempty"`
	// TransfersPerOp counts all but hand-offs, in findings or not.
	TransfersPerOp float64 `json:"transfers_per_op"`
	HandOffsPerOp  float64 `json:"hand_offs_per_op"`

	Machine string `json:"machine,omitempty"`
	// Speedup is the predicted throughput on all cores over that on one, and NsPerOp the
	// predicted time for an operation there. Without them, NoSpeedup says why.
	Speedup     float64           `json:"speedup,omitempty"`
	SpeedupLow  float64           `json:"speedup_low,omitempty"`
	SpeedupHigh float64           `json:"speedup_high,omitempty"`
	NsPerOp     float64           `json:"ns_per_op,omitempty"`
	NoSpeedup   forecast.Obstacle `json:"no_speedup,omitempty"`
}

// ModelCounts are a finding's modelled counts, each for one operation.
type ModelCounts struct {
	Transfers     TrueFalse `json:"transfers"`
	Invalidations TrueFalse `json:"invalidations"`
	// Transitions counts the changes of MESI state in all caches, such as "M>I".
	Transitions map[string]float64 `json:"transitions"`
	Nodes       *NodeSplit         `json:"nodes,omitempty"`
	Waits       float64            `json:"waits,omitempty"`
	WaitTicks   float64            `json:"wait_ticks,omitempty"`
	// Severity is how many times over its counts alone would make it a finding.
	Severity float64 `json:"severity"`
}

// TrueFalse splits a count by the kind of sharing.
type TrueFalse struct {
	True  float64 `json:"true"`
	False float64 `json:"false"`
}

// A NodeSplit splits transfers by where they go.
type NodeSplit struct {
	Local     float64 `json:"local"`
	CrossNode float64 `json:"cross_node"`
}

// A modelCost is what the model counted against one finding.
type modelCost struct {
	evidence.Traffic
	waits, waitTicks int64
	hottest          float64 // the part of it that falls on the busiest line or lock
	cores, instances int
}

func (a *analysis) perOp(n int64) float64 {
	m := a.run.Model
	if m.Ops == 0 {
		return significant(ratio(n*ticksPerOp, m.Work))
	}
	return significant(ratio(n, m.Ops))
}

// significant rounds to three digits, however small x is.
func significant(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

func (a *analysis) sharingCandidates() (all []candidate) {
	index := map[*evidence.Line]int{}
	for i := range a.run.Lines {
		index[&a.run.Lines[i]] = i
	}
	for _, g := range a.sharingGroups() {
		c := candidate{cure: forecast.Cure{Lines: map[int]float64{}}}
		if a.describeSharing(&c.Finding, g); !a.countSharing(&c.Finding, g.claims) {
			continue
		}
		for _, claim := range g.claims {
			transfers, _ := proof(claim.line)
			c.cure.Lines[index[claim.line]] += ratio(trafficOf(claim).Transfers, transfers)
		}
		all = append(all, c)
	}
	return all
}

// count fills in a modelled finding's figures, and reports whether they are more than a start-up.
func (a *analysis) count(f *Finding, c modelCost) bool {
	elapsed := float64(a.run.Model.Elapsed)
	moving := float64(c.Transfers * transferTicks)
	stall := ratio(moving+float64(c.waitTicks), elapsed*float64(max(c.cores, 2)))
	severity := max(stall/minStall, ratio(moving*c.hottest, elapsed)/minLineBusy)
	lasting := c.Transfers >= int64(minTransfersEach*c.cores) || c.waits >= int64(minWaitsEach*c.cores)
	if c.Transfers == 0 || !lasting {
		return false
	}

	f.TransfersPerOp = a.perOp(c.Transfers)
	// Traffic on one line holds cores up more than the same spread over many.
	f.rank = a.perOp(c.Transfers+c.waitTicks/transferTicks) * math.Sqrt(c.hottest)
	f.Model = &ModelCounts{
		Transfers:     TrueFalse{a.perOp(c.Transfers - c.False), a.perOp(c.False)},
		Invalidations: TrueFalse{a.perOp(c.Invalidations - c.FalseInvalidations), a.perOp(c.FalseInvalidations)},
		Transitions:   map[string]float64{},
		Waits:         a.perOp(c.waits), WaitTicks: a.perOp(c.waitTicks), Severity: significant(severity),
	}
	for name, n := range c.Transitions {
		f.Model.Transitions[name] = a.perOp(n)
	}
	if a.run.Model.Nodes > 1 {
		f.Model.Nodes = &NodeSplit{a.perOp(c.Transfers - c.CrossNode), a.perOp(c.CrossNode)}
	}
	f.Parties = mainParties(f.Parties)
	f.Seen.Spread = evidence.Spread{Instances: c.instances, Hottest: c.hottest, Cores: c.cores}
	return true
}

// mainParties leaves out the lesser places of each name and access: the model
// catches them all. Share comes in holding transfers, and is cleared.
func mainParties(parties []Party) []Party {
	const minPart = 0.04
	var total float64
	for _, p := range parties {
		total += p.Share
	}
	var kept []Party
	for _, p := range parties {
		if p.Share >= minPart*total || !slices.ContainsFunc(kept, func(q Party) bool { return q.Name == p.Name && q.Access == p.Access }) {
			p.Share = 0
			kept = append(kept, p)
		}
	}
	return kept
}

// trafficOf returns the traffic that a claim's party paid for.
func trafficOf(c claim) evidence.Traffic {
	var sum evidence.Traffic
	for _, conflict := range c.line.Conflicts {
		if conflict.Victim == c.party && conflict.Traffic != nil {
			sum.Add(conflict.Traffic)
		}
	}
	return sum
}

// countSharing is count for a finding that is made of claims.
func (a *analysis) countSharing(f *Finding, claims []claim) bool {
	var cost modelCost
	transfers := map[*evidence.Line]int64{}
	for _, c := range claims {
		traffic := trafficOf(c)
		cost.Add(&traffic)
		transfers[c.line] += traffic.Transfers
	}
	for line, n := range transfers {
		if s := line.Spread; s != nil && n > 0 {
			cost.hottest = max(cost.hottest, s.Hottest*ratio(n, cost.Transfers))
			cost.cores, cost.instances = max(cost.cores, s.Cores), cost.instances+s.Instances
		}
	}
	return a.count(f, cost)
}

// describeModel sums up a modelled run. It is nil for any other.
func (a *analysis) describeModel() *ModelRun {
	m := a.run.Model
	if m == nil {
		return nil
	}
	var transfers int64
	for _, line := range a.run.Lines {
		watched, _ := proof(&line)
		transfers += watched
	}
	for _, lock := range m.Locks {
		transfers += lock.Own.Transfers + lock.Guarded.Transfers
	}
	r := &ModelRun{
		LineSize: a.run.LineSize, Nodes: m.Nodes, Seed: m.Seed, Ops: m.Ops,
		TransfersPerOp: a.perOp(transfers), HandOffsPerOp: a.perOp(m.HandOffs), NoSpeedup: a.obstacle,
	}
	if m.Hardware != nil {
		r.Machine = m.Hardware.Name
	}
	if f := a.forecast; f != nil {
		r.Speedup, r.SpeedupLow, r.SpeedupHigh, r.NsPerOp = significant(f.Speedup), significant(f.Low), significant(f.High), significant(f.NsPerOp)
	}
	return r
}
