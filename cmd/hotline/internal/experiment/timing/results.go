package timing

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// ReadResults calls each for every benchmark result in r, which holds the
// output of "go test -bench". Unlike benchfmt alone, it also finds the results
// that a benchmark's own output has split or prefixed. The result is valid only
// during the call.
func ReadResults(r io.Reader, each func(*benchfmt.Result)) error {
	var m mender
	w := lineWriter{emit: func(line string) { m.add(line) }}
	if _, err := io.Copy(&w, r); err != nil {
		return err
	}
	w.flush()
	return m.results(each)
}

const (
	number  = `[-+]?(?:[0-9.]+(?:[eE][-+]?[0-9]+)?|Inf|NaN)`
	figures = `([0-9]+(?:\s+` + number + `\s+\S+)+)\s*$`
)

var (
	wholeResult = regexp.MustCompile(`(Benchmark\S*)\s+` + figures)
	resultStart = regexp.MustCompile(`(Benchmark\S*) *\t`)
	// The testing package puts a tab after the iteration count, which tells the
	// end of a result from a log line that ends in numbers.
	resultEnd  = regexp.MustCompile(`([0-9]+(?:\t *` + number + ` \S+)+)\s*$`)
	configLine = regexp.MustCompile(`^[a-z][a-z0-9-]*:(?:\s|$)`)
)

// A mender restores the benchmark format. The testing package prints a
// benchmark's name, runs it and then prints the figures, so whatever the
// benchmark prints lands in between.
type mender struct {
	clean   bytes.Buffer
	pending string // a name that still lacks its figures
	config  map[string]string
}

// maxConfigKeys bounds what is kept of log lines that look like "key: value".
const maxConfigKeys = 64

// add takes the next line, and reports whether it completed a result.
func (m *mender) add(line string) bool {
	if strings.Contains(line, "Benchmark") {
		if match := wholeResult.FindStringSubmatch(line); match != nil {
			return m.complete(match[1], match[2])
		}
		if strings.Contains(line, "--- FAIL") || strings.Contains(line, "--- SKIP") {
			m.pending = ""
		} else if match := resultStart.FindStringSubmatch(line); match != nil {
			m.pending = match[1]
		}
	}
	if m.pending != "" {
		if strings.Contains(line, "\t") {
			if match := resultEnd.FindStringSubmatch(line); match != nil {
				return m.complete(m.pending, match[1])
			}
		}
	} else if configLine.MatchString(line) {
		m.configure(line)
	}
	return false
}

func (m *mender) configure(line string) {
	key, _, _ := strings.Cut(line, ":")
	if _, known := m.config[key]; !known && len(m.config) >= maxConfigKeys {
		return
	}
	if m.config == nil {
		m.config = map[string]string{}
	}
	m.config[key] = line
}

func (m *mender) complete(name, figures string) bool {
	for key, line := range m.config {
		m.clean.WriteString(line + "\n")
		delete(m.config, key)
	}
	m.clean.WriteString(name + " " + figures + "\n")
	m.pending = ""
	return true
}

func (m *mender) results(each func(*benchfmt.Result)) error {
	r := benchfmt.NewReader(&m.clean, "")
	for r.Scan() {
		if res, ok := r.Result().(*benchfmt.Result); ok {
			each(res)
		}
	}
	return r.Err()
}

// Printed returns a value as the benchmark printed it; benchfmt turns ns/op
// into sec/op and MB/s into B/s.
func Printed(v benchfmt.Value) (value float64, unit string) {
	if v.OrigUnit != "" {
		return v.OrigValue, v.OrigUnit
	}
	return v.Value, v.Unit
}
