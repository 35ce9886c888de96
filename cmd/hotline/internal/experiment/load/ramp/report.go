package ramp

import (
	"io"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
)

// schema is the version of the JSON form of a Report.
const schema = 1

// What a ramp raises.
const (
	sweepClients = "concurrency"
	sweepRate    = "rate"
)

// A Report is a sweep and its analysis. Users rely on its JSON form.
type Report struct {
	Schema    int           `json:"schema"`
	Sweep     string        `json:"sweep"`
	Verdict   scale.Verdict `json:"verdict"` // the worst of the series
	Server    string        `json:"server"`  // its scheme and host
	Protocol  string        `json:"protocol"`
	URLs      int           `json:"urls"`
	MaxErrors float64       `json:"max_errors"`

	Series []*Series `json:"series"` // one for each start of the server
	// Fits describe the series' peaks by GOMAXPROCS.
	Fits      []*scale.Fit `json:"fits,omitempty"`
	Diagnosis *Diagnosis   `json:"diagnosis,omitempty"`
	Notes     []string     `json:"notes,omitempty"`

	usableCPUs int
}

// A Series is one ramp.
type Series struct {
	GOMAXPROCS int           `json:"gomaxprocs,omitempty"` // if hotline set it
	Verdict    scale.Verdict `json:"verdict"`
	Reason     string        `json:"reason,omitempty"` // why it is inconclusive

	// Knee is the step from which more load buys no more throughput, and Limit
	// is why. Both are absent if the ramp did not get that far.
	Knee  *Point `json:"knee,omitempty"`
	Limit Limit  `json:"limit,omitempty"`
	// Peak is the greatest throughput of a step within the limit on errors.
	Peak float64 `json:"peak_ops_per_sec"`

	Points []*Point   `json:"points"`
	Fit    *ClientFit `json:"fit,omitempty"`
	Idle   *Idle      `json:"idle,omitempty"`
	Notes  []string   `json:"notes,omitempty"`
}

// A Limit is what holds the throughput down.
type Limit string

// The limits.
const (
	Server    Limit = "server"
	Errors    Limit = "errors"
	Generator Limit = "generator"
	Pool      Limit = "pool"
	Machine   Limit = "machine"    // the server and the generator fill the CPUs that they share
	OtherWork Limit = "other-work" // other processes, or other virtual machines, took the CPUs
)

// A Point is one step of a ramp.
type Point struct {
	Load        float64 `json:"load"` // clients, or requests due a second
	Connections int     `json:"connections"`
	InFlight    int     `json:"max_in_flight"`
	Dialed      int64   `json:"new_connections"`
	Seconds     float64 `json:"seconds"`

	Rate      scale.Interval         `json:"ops_per_sec"` // good responses
	Bytes     float64                `json:"bytes_per_sec"`
	Good      int64                  `json:"good"`
	Errors    map[load.Failure]int64 `json:"errors"`
	ErrorRate float64                `json:"error_rate"`
	Queued    int64                  `json:"queued"`
	Unsent    int64                  `json:"unsent"`

	Latency load.Percentiles `json:"latency"`
	Service load.Percentiles `json:"latency_from_send"`
	Lag     load.Percentiles `json:"generator_lag"`

	CPUs CPUs `json:"cpus"`
	// Limit is what limited this step, if it was something other than the server.
	Limit Limit `json:"limit,omitempty"`

	rates    []float64     // in each slice of the step
	unloaded time.Duration // the latency of a request on its own
}

// CPUs says how many CPUs each party kept busy, on average. Zero may mean unknown.
type CPUs struct {
	Server    float64 `json:"server,omitempty"`
	Generator float64 `json:"generator"`
	Threads   int     `json:"generator_threads"` // the most that it could have
	// Shared is the number of CPUs on which both may run, and Busy how many of
	// them the two kept busy.
	Shared int     `json:"shared,omitempty"`
	Busy   float64 `json:"shared_busy,omitempty"`
	// Lost is the CPUs that they were ready to use, but that other work took.
	Lost float64 `json:"lost,omitempty"`

	interrupts float64
}

// A ClientFit is the Universal Scalability Law, fitted to throughput by clients.
type ClientFit struct {
	Sigma scale.Interval `json:"sigma"`
	Kappa scale.Interval `json:"kappa"`
	Peak  scale.Interval `json:"peak_clients"`

	rate func(clients float64) scale.Interval
}

// Idle is what idle connections cost a server.
type Idle struct {
	Opened int `json:"opened"`
	Kept   int `json:"kept"` // still open at the end

	// The server's resident bytes, if its process is known: before they were
	// opened, just after, and after a step of load beside them.
	Before int64 `json:"resident_before,omitempty"`
	After  int64 `json:"resident_after,omitempty"`
	Loaded int64 `json:"resident_loaded,omitempty"`
	// BytesEach is the growth from Before to After, for each connection.
	BytesEach *float64 `json:"bytes_each,omitempty"`

	// The ramp's first step before they were opened, beside them, and once they
	// were closed.
	Steps [3]*Point `json:"steps"`
}

// A Diagnosis is what sampling the server under load showed.
type Diagnosis struct {
	Load       float64 `json:"load"`
	GOMAXPROCS int     `json:"gomaxprocs,omitempty"`
	Rate       float64 `json:"ops_per_sec"`
	// Growing holds the waits that are longer at Load than at KneeLoad, the one that
	// grew most first. Both are absent unless the server was sampled at its knee too.
	KneeLoad float64       `json:"knee_load,omitempty"`
	Growing  []GrowingWait `json:"growing_waits,omitzero"`
	*diagnose.Report
}

// WriteJSON writes the report as one JSON document.
func (r *Report) WriteJSON(w io.Writer) error { return text.JSON(w, r) }
