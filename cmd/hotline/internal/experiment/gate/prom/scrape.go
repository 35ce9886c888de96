// Package prom turns two scrapes of a Prometheus endpoint into the metrics of
// the window between them.
package prom

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// MaxSize is the most text that a scrape may hold.
const MaxSize = 16 << 20

// A Scrape holds an endpoint's series, with histograms and summaries taken
// apart into theirs, so that it does not matter whether types were declared.
type Scrape struct {
	series map[string][]*model.Sample // by name
	types  map[string]dto.MetricType  // by family
}

// Parse reads Prometheus's text format.
func Parse(r io.Reader) (*Scrape, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MB for metrics", MaxSize>>20)
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(append(text, '\n')))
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
			if v := float64(sample.Value); !math.IsNaN(v) && !math.IsInf(v, 0) {
				name := string(sample.Metric[model.MetricNameLabel])
				s.series[name] = append(s.series[name], sample)
			}
		}
	}
	return s, nil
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
