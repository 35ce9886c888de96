package diagnose

// A Comparison is the outcome of holding a report against a baseline.
type Comparison struct {
	// Verdict is Limited if a finding is new or clearly worse.
	Verdict Verdict `json:"verdict"`
	Gone    []Gone  `json:"gone,omitempty"`
}

// Gone is a finding of the baseline that its run no longer has.
type Gone struct {
	Run     int    `json:"run"`
	Cause   Cause  `json:"cause"`
	Subject string `json:"subject"`
}

// A Status is how a finding compares with a baseline.
type Status string

// The statuses.
const (
	StatusKnown  Status = "known"
	StatusNew    Status = "new"
	StatusWorse  Status = "worse"
	StatusSlight Status = "slight" // new or worse, but too small to be sure of
)

// A Standing is a finding's status, with the counts that the baseline accepts.
type Standing struct {
	Status         Status  `json:"status"`
	TransfersPerOp float64 `json:"transfers_per_op,omitempty"`
	WaitTicks      float64 `json:"wait_ticks,omitempty"`
}

// Fails reports whether the finding fails a check.
func (s *Standing) Fails() bool { return s.Status == StatusNew || s.Status == StatusWorse }
