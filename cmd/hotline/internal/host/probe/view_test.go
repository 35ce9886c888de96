package probe

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/pagetest"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

// recorded returns a report that "hotline probe -json" printed.
func recorded(t *testing.T) *Report {
	data, err := os.ReadFile("testdata/two-cores.json")
	if err != nil {
		t.Fatal(err)
	}
	var r Report
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&r); err != nil {
		t.Fatal(err)
	}
	return &r
}

func matrix(n int, value func(i, j int) Figure) Matrix {
	var m Matrix
	for i := range n {
		m.Rows, m.Values = append(m.Rows, i), append(m.Values, nil)
		for j := range n {
			m.Values[i] = append(m.Values[i], value(i, j))
		}
	}
	m.Columns = m.Rows
	return m
}

// madeUp returns a report of two packages with two L3 caches in each.
func madeUp(cpus int) *Report {
	byNode := func(local, remote Figure) Matrix {
		return matrix(2, func(i, j int) Figure { return map[bool]Figure{true: local, false: remote}[i == j] })
	}
	r := &Report{Model: "<script>alert(1)</script>", Machine: "made up", Memory: &Memory{Ns: byNode(90, 140), OneCore: byNode(20, 12), AllCores: byNode(180, 60)}}
	r.Latency = &Latency{Sampled: true, Ns: matrix(cpus, func(i, j int) Figure {
		switch {
		case i == j:
			return 0
		case i*4/cpus == j*4/cpus:
			return 25
		case i*2/cpus == j*2/cpus:
			return 100
		}
		return 210
	})}
	for cpu := range cpus {
		r.Speeds = append(r.Speeds, Speed{CPU: cpu, Score: Figure(100 - 35*(cpu*2/cpus))})
	}
	return r
}

func TestText(t *testing.T) {
	for name, r := range map[string]*Report{"two-cores.txt": recorded(t), "made-up.txt": madeUp(20)} {
		var plain, coloured bytes.Buffer
		if WriteText(&plain, r, false) != nil || WriteText(&coloured, r, true) != nil {
			t.Fatal("cannot write")
		}
		golden.Check(t, name, plain.String())
		if !strings.Contains(coloured.String(), "48;5;230m") {
			t.Errorf("%s: the fastest cell is not coloured", name)
		}
	}
}

func TestNoiseStaysCool(t *testing.T) {
	h := newHeatMap("", "", "", "ns", matrix(3, func(i, j int) Figure { return Figure(100 + i + j) }), false)
	if level := h.Rows[2].Cells[2].Level(); level > 1 {
		t.Errorf("4%% slower has shade %d", level)
	}
}

func TestPage(t *testing.T) {
	b := pagetest.Start(t)
	open := func(name string, r *Report) {
		var html bytes.Buffer
		if err := WriteHTML(&html, r); err != nil {
			t.Fatal(err)
		}
		b.Open(html.Bytes())
		b.Screenshot(name)
		if b.Overflows(400) {
			t.Errorf("%s overflows a phone", name)
		}
	}
	open("probe-two-cores", recorded(t))
	if got := b.Texts("h2"); strings.Count(got, "|") != 6 {
		t.Errorf("sections: %s", got)
	}
	open("probe-made-up", madeUp(64))
	if got := b.Texts("h1"); got != "<script>alert(1)</script>" {
		t.Errorf("heading: %s", got)
	}
	const farthest = `document.querySelector('.dense tbody td:last-child')`
	if got := b.Eval(farthest + `.title + ' ' + getComputedStyle(` + farthest + `).backgroundColor`); got != "CPU 0, CPU 63: 210 ns rgb(118, 20, 28)" {
		t.Errorf("the farthest pair: %s", got)
	}
}
