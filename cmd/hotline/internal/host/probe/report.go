package probe

import (
	"encoding/json"
	"math"
)

// A Figure is a measurement. Zero, which is null in JSON, means not measured.
type Figure float64

// MarshalJSON keeps two decimals, which is more than the noise leaves.
func (f Figure) MarshalJSON() ([]byte, error) {
	if f == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(math.Round(float64(f)*100) / 100)
}

// schema is the version of a Report's JSON form.
const schema = 1

// A Report holds the results of the tests that ran. Times are in nanoseconds.
type Report struct {
	Schema  int     `json:"schema"`
	Model   string  `json:"model"`
	Machine string  `json:"machine"`
	CPUs    int     `json:"cpus,omitempty"` // that were probed
	Seconds float64 `json:"seconds"`

	Latency      *Latency      `json:"core_to_core,omitempty"`
	MESI         []Coherence   `json:"mesi,omitempty"`
	Accesses     *Accesses     `json:"accesses,omitempty"`
	FalseSharing *FalseSharing `json:"false_sharing,omitempty"`
	Memory       *Memory       `json:"memory,omitempty"`
	Speeds       []Speed       `json:"cores,omitempty"`
	Delays       []Delay       `json:"delays,omitempty"`

	Notes []string `json:"notes"` // what was skipped, and what may have disturbed the rest
}

// A Matrix has a figure for each pair of CPUs or nodes.
type Matrix struct {
	Rows    []int      `json:"rows"`
	Columns []int      `json:"columns"`
	Values  [][]Figure `json:"values"`
}

func newMatrix(rows, columns []int) Matrix {
	m := Matrix{Rows: rows, Columns: columns}
	for range rows {
		m.Values = append(m.Values, make([]Figure, len(columns)))
	}
	return m
}

// A Pair is two CPUs, and the nearest thing that they share.
type Pair struct {
	CPUs     [2]int `json:"cpus"`
	Relation string `json:"relation"`
}

// Latency is the time for a cache line to pass one way between two CPUs.
type Latency struct {
	Ns        Matrix         `json:"ns"`
	Sampled   bool           `json:"sampled"` // the matrix has only some of the CPUs
	Relations []LatencyRange `json:"relations"`
}

// A LatencyRange sums up the pairs that stand in one relation.
type LatencyRange struct {
	Relation string `json:"relation"`
	Pairs    int    `json:"pairs"`
	Min      Figure `json:"min_ns"`
	Median   Figure `json:"median_ns"`
	Max      Figure `json:"max_ns"`
}

// Coherence is what each change of a line's state costs the first CPU of a pair.
type Coherence struct {
	Pair
	Transitions []Transition `json:"transitions"`
}

// A Transition is one access to a line in a known state.
type Transition struct {
	Access string `json:"access"` // read or write
	Here   string `json:"here"`   // the change in this CPU's cache, as in "I>S"
	There  string `json:"there"`  // and in the other's
	Ns     Figure `json:"ns"`
}

// Accesses compares plain operations with atomic ones.
type Accesses struct {
	Pair       *Pair       `json:"pair"` // nil with one CPU
	Operations []Operation `json:"operations"`
}

// An Operation is the cost of one access to a word.
type Operation struct {
	Name      string `json:"name"`
	Alone     Figure `json:"alone_ns"`
	Contended Figure `json:"contended_ns"` // with both CPUs doing it to the same word
}

// FalseSharing is the cost of atomic adds by two CPUs to words a distance apart.
type FalseSharing struct {
	Pair
	Gaps []Gap `json:"gaps"`
	Ends int   `json:"ends_at_bytes"` // 0 if the costs show no clear step
}

// A Gap is the cost of an add at one distance.
type Gap struct {
	Bytes int    `json:"bytes"`
	Ns    Figure `json:"ns"`
}

// Memory has a row for each node's CPUs, and a column for each node's memory.
type Memory struct {
	Ns       Matrix `json:"latency_ns"`
	OneCore  Matrix `json:"one_core_gb_per_s"`
	AllCores Matrix `json:"all_cores_gb_per_s"`
}

// A Speed is how fast one core does integer work.
type Speed struct {
	CPU   int    `json:"cpu"`
	Kind  string `json:"kind"`
	Steps Figure `json:"steps_per_us"`
	Score Figure `json:"score"` // the fastest core has 100
}

// A Delay is how late something runs that should run now.
type Delay struct {
	Name    string `json:"name"`
	What    string `json:"what"`
	Samples int    `json:"samples"`
	Median  Figure `json:"median_ns"`
	P99     Figure `json:"p99_ns"` // not measured with under 100 samples
	Max     Figure `json:"max_ns"`
}
