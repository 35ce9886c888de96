package gate

import "github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"

// A Verdict is the outcome of a check, or of them all.
type Verdict string

// The verdicts. Only a check can be Skipped.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// A Report is the outcome of a comparison.
type Report struct {
	Schema  int     `json:"schema"`
	Verdict Verdict `json:"verdict"`
	// Cause is the name of the check that best explains a failure or a doubt.
	Cause  string `json:"cause,omitempty"`
	Reason string `json:"reason"`
	// WindowsNeeded is about how many windows would settle every doubt that is
	// due to noise.
	WindowsNeeded int      `json:"windows_needed,omitempty"`
	Base          Summary  `json:"base"`
	Canary        Summary  `json:"canary"`
	Checks        []*Check `json:"checks"`
	Notes         []string `json:"notes,omitempty"`
}

// A Summary says what a side consisted of.
type Summary struct {
	Name     string  `json:"name"`
	Windows  int     `json:"windows"`
	Requests float64 `json:"requests,omitempty"`
}

// A Check is one comparison.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // unless it passed
	Source  string  `json:"source,omitempty"` // the Prometheus metric
	Unit    Unit    `json:"unit,omitempty"`
	Per     string  `json:"per,omitempty"` // such as "request"
	*Figures
	WindowsNeeded int         `json:"windows_needed,omitempty"`
	Functions     []*Function `json:"functions,omitempty"`

	// Stacks holds the baseline's and the canary's amount for each stack.
	Stacks map[window.Stack][2]float64 `json:"-"`
}

// Figures are the two sides' values in a check's unit.
type Figures struct {
	Base   float64 `json:"base"`
	Canary float64 `json:"canary"`
	Limit  float64 `json:"limit"`
	// P is the chance of so much worse a canary by noise alone, where that was tested.
	P *float64 `json:"p,omitempty"`
}

// A Function is one that is to blame, with all that it calls. Its amounts are
// in its check's unit.
type Function struct {
	Name       string  `json:"function"`
	ImportPath string  `json:"import_path,omitempty"`
	Base       float64 `json:"base"`
	Canary     float64 `json:"canary"`
	// P allows for the number of functions compared. A function that is not
	// Significant is only the likeliest place of a rise in the total.
	P           float64  `json:"p"`
	Significant bool     `json:"significant"`
	Callers     []string `json:"callers,omitempty"` // innermost first
	Callee      string   `json:"callee,omitempty"`  // the call that holds most of the rise

	Symbol window.Function `json:"-"`
	stack  window.Stack    // the one that rose most
}

// Undecided returns the report of a comparison that could not be made.
func Undecided(base, canary *window.Side, reason string) *Report {
	return &Report{Schema: 1, Verdict: Inconclusive, Reason: reason, Base: summarize(base), Canary: summarize(canary), Checks: []*Check{}}
}

func summarize(side *window.Side) Summary {
	s := Summary{Name: side.Name, Windows: len(side.Windows)}
	for _, w := range side.Windows {
		s.Requests += w.Requests
	}
	return s
}
