package view

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/flame"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

const (
	graphBytes = 500 << 10
	// A box is coloured if it changed by these parts of itself and of the whole.
	ofItself, ofWhole = 0.1, 0.02
)

// A diff is a check's differential flame graph, drawn to each side's widths.
type diff struct {
	Name, Scale  string
	Base, Canary *flame.Graph
}

// A call is a function under one caller. Each has a label of its own, since
// the same function can rise under one caller and fall under another.
type call struct {
	caller   int32
	function window.Function
}

func newDiff(c *gate.Check) diff {
	d := diff{Name: c.Name}
	// A graph's weights are whole numbers.
	factor, unit := 1.0, "bytes"
	if c.Unit == gate.Seconds {
		factor, unit = 1e6, "us"
	}
	switch {
	case c.Unit == gate.Share:
		factor, unit, d.Scale = 1e6, "parts in a million", "by share"
	case c.Per == "request" || c.Per == "operation":
		factor, d.Scale = factor*1e6, "for a million "+c.Per+"s"
	default:
		d.Scale = "for one " + c.Per
	}

	var calls []call
	var amounts [][2]float64
	var whole float64
	var stacks [2][]flame.Stack
	ids := map[call]int32{}
	for _, stack := range slices.Sorted(maps.Keys(c.Stacks)) {
		amount, id := c.Stacks[stack], int32(-1)
		var path []int32
		for _, f := range stack.Functions() {
			key := call{id, f}
			var known bool
			if id, known = ids[key]; !known {
				id, ids[key] = int32(len(calls)), int32(len(calls))
				calls, amounts = append(calls, key), append(amounts, [2]float64{})
			}
			amounts[id][0] += amount[0]
			amounts[id][1] += amount[1]
			path = append(path, id)
		}
		whole += (amount[0] + amount[1]) / 2
		for side := range stacks {
			stacks[side] = append(stacks[side], flame.Stack{Labels: path, Weight: int64(math.Round(amount[side] * factor))})
		}
	}
	labels := make([]flame.Label, len(calls))
	for i, call := range calls {
		labels[i] = label(c, call.function, amounts[i][0], amounts[i][1], whole)
	}
	d.Base, d.Canary = flame.New(stacks[0], labels, unit, graphBytes), flame.New(stacks[1], labels, unit, graphBytes)
	return d
}

func label(c *gate.Check, f window.Function, base, canary, whole float64) flame.Label {
	l := flame.Label{Text: fmt.Sprintf("%.200s", f.String()), Color: "muted"}
	rise := canary - base
	l.Solid = rise > 0 && c.Verdict == gate.Fail && slices.ContainsFunc(c.Functions, func(blamed *gate.Function) bool { return blamed.Symbol == f })
	if !l.Solid && math.Abs(rise) < max(ofItself*base, ofWhole*whole) {
		return l
	}
	if l.Color = "bad"; rise < 0 {
		l.Color = "read"
	}
	if base == 0 {
		l.Text += " (new)"
	} else {
		l.Text += fmt.Sprintf(" (%+.0f%%)", 100*rise/base)
	}
	return l
}
