package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxSaved is ten times the report of the largest machine.
const maxSaved = 4 << 20

// ReadHardware reads a report in JSON, and describes its machine for the model. What the report
// does not have stays as in base, but it must have the latencies between cores.
func ReadHardware(in io.Reader, base evidence.Hardware) (*evidence.Hardware, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxSaved+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxSaved {
		return nil, errors.New("it is over 4 MB, which no report of 'hotline probe -json' is")
	}
	var r Report
	switch err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &r); {
	case err != nil:
		return nil, fmt.Errorf("it is not the output of 'hotline probe -json', in UTF-8: %w", err)
	case r.Schema > schema:
		return nil, fmt.Errorf("it has schema %d, and this hotline reads %d: upgrade hotline", r.Schema, schema)
	case r.Schema < 1 || r.Latency == nil:
		return nil, errors.New("it has no core-to-core latencies: save them with 'hotline probe -json', on two cores or more")
	}
	h := &base
	if h.Tiers = r.Latency.tiers(r.CPUs); len(h.Tiers) == 0 {
		return nil, errors.New("it has no latency between two cores: probe again, on a quiet machine with two cores or more")
	}
	set := func(figure *float64, f Figure) {
		if f > 0 {
			*figure = float64(f)
		}
	}
	for _, d := range r.Delays {
		if figure := map[string]*float64{
			"thread-wakeup": &h.ThreadWake, "goroutine-wakeup": &h.GoroutineWake, "wake-call": &h.WakeCall, "mutex-spin": &h.Spin,
		}[d.Name]; figure != nil {
			set(figure, d.Median)
		}
	}
	if r.Memory != nil {
		var all Figure
		for _, row := range r.Memory.AllCores.Values {
			all += slices.Max(append(row, 0))
		}
		set(&h.Bandwidth, all)
	}
	if len(r.MESI) > 0 {
		tier := slices.IndexFunc(r.Latency.Relations, func(l LatencyRange) bool { return l.Relation == r.MESI[0].Relation && l.Median > 0 })
		read := slices.IndexFunc(r.MESI[0].Transitions, func(t Transition) bool { return t.There == "M>S" && t.Ns > 0 })
		if tier >= 0 && read >= 0 {
			// A ratio outside these bounds means that a virtual CPU moved between the two tests.
			if ratio := r.MESI[0].Transitions[read].Ns / r.Latency.Relations[tier].Median; 1 <= ratio && ratio <= 2 {
				set(&h.Miss, ratio)
			}
		}
	}
	if a := r.Accesses; a != nil {
		// Two cores that add to one word each do so for as long as they keep its line.
		if i := slices.IndexFunc(a.Operations, func(op Operation) bool { return op.Name == "atomic add" && op.Contended > 0 }); i >= 0 {
			set(&h.Keep, min(1, 2*a.Operations[i].Alone/a.Operations[i].Contended))
		}
	}
	return h, h.Check()
}

// tiers groups the cores by their distances. If a part p of all pairs of n CPUs are near each
// other, then they lie in groups of 1+p(n-1). The matrix may hold only some of the CPUs.
func (l *Latency) tiers(cpus int) (tiers []evidence.Tier) {
	var all, near float64
	threads := 1.0 // in a core
	for _, r := range l.Relations {
		all += float64(r.Pairs)
	}
	for _, r := range l.Relations {
		near += float64(r.Pairs)
		group := max(1, 1+near/all*float64(max(cpus, len(l.Ns.Rows))-1))
		if r.Relation == relationNames[sameCore] {
			threads = math.Round(group)
		} else if r.Pairs > 0 && r.Median > 0 {
			tiers = append(tiers, evidence.Tier{Cores: max(1, int(math.Round(group/threads))), Ns: float64(r.Median)})
		}
	}
	if len(tiers) > 0 {
		tiers[len(tiers)-1].Cores = 0
	}
	return tiers
}
