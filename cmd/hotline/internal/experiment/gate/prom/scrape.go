// Package prom turns two scrapes of a Prometheus endpoint into the metrics of
// the window between them.
package prom

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// The most that a scrape may hold. A real one reaches the size first.
const (
	maxSize       = 16 << 20
	maxLines      = 400_000
	maxLabels     = 1_500_000
	maxLineLabels = 100
)

// compoundType declares a histogram or a summary. The parser would make whole
// numbers of their counts, NaN included, so it is not told of them.
var compoundType = regexp.MustCompile(`(?i)^#\s*TYPE\s.*\s(summary|histogram)$`)

// A Scrape holds an endpoint's series, with histograms and summaries taken
// apart into theirs, so that it does not matter whether types were declared.
type Scrape struct {
	series map[string][]*model.Sample // by name
	types  map[string]dto.MetricType  // by family
}

// Parse reads Prometheus's text format.
func Parse(r io.Reader) (*Scrape, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB for metrics", maxSize>>20)
	}
	if text, err = prepare(bytes.TrimPrefix(text, []byte("\ufeff"))); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if parseErr, ok := errors.AsType[expfmt.ParseError](err); ok { // its message quotes the server
		return nil, fmt.Errorf("line %d is not in Prometheus's text format", parseErr.Line)
	} else if err != nil {
		return nil, errors.New("it is not in Prometheus's text format")
	}
	s := &Scrape{series: map[string][]*model.Sample{}, types: map[string]dto.MetricType{}}
	for name, family := range families {
		s.types[name] = family.GetType()
		samples, _ := expfmt.ExtractSamples(new(expfmt.DecodeOptions), family) // skips unknown types
		for _, sample := range samples {
			s.series[name] = append(s.series[name], sample)
		}
	}
	return s, nil
}

// prepare checks the limits, trims each line, and blanks those that match compoundType.
func prepare(text []byte) ([]byte, error) {
	kept := make([]byte, 0, len(text)+1)
	var lines, labels int
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		n := min(bytes.Count(line, []byte("=")), bytes.Count(line, []byte(`"`))/2) // either may be in a value too
		if comment := bytes.HasPrefix(line, []byte("#")); comment && compoundType.Match(line) {
			line = nil
		} else if comment {
			n = 0
		}
		lines, labels, kept = lines+1, labels+n, append(append(kept, line...), '\n')
		switch {
		case n > maxLineLabels:
			return nil, fmt.Errorf("line %d has more than the limit of %d labels", lines, maxLineLabels)
		case lines > maxLines || labels > maxLabels:
			return nil, fmt.Errorf("it has more than the limit of %d lines or %d labels: serve fewer series", maxLines, maxLabels)
		}
	}
	return kept, nil
}

func (s *Scrape) has(name string) bool { return len(s.series[name]) > 0 }

// isCounter goes by a metric's declared type, or else by its name.
func (s *Scrape) isCounter(name string) bool {
	if t, declared := s.types[name]; declared && t != dto.MetricType_UNTYPED {
		return t == dto.MetricType_COUNTER
	}
	return strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_count") ||
		strings.HasSuffix(name, "_sum") || strings.HasSuffix(name, "_bucket")
}

// pick returns the series that sel picks, without those that count requests
// for profiles and metrics.
func (s *Scrape) pick(sel Selector) []*model.Sample {
	var picked []*model.Sample
	for _, sample := range s.series[sel.name] {
		if sel.matches(sample.Metric) && !isObserver(sample.Metric) {
			picked = append(picked, sample)
		}
	}
	return picked
}

func isObserver(labels model.Metric) bool {
	for _, value := range labels {
		if v := strings.TrimPrefix(string(value), "GET "); v == "/metrics" || strings.Contains(v, "/debug/pprof") {
			return true
		}
	}
	return false
}

func sum(samples []*model.Sample) (total float64) {
	for _, s := range samples {
		total += float64(s.Value)
	}
	return total
}
