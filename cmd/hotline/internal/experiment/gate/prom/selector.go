package prom

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
)

// A Selector picks series as in PromQL: a metric's name, then any matchers, as
// in http_requests_total{code=~"5..",path!="/healthz"}. The zero Selector is
// one that was not given.
type Selector struct {
	text, name string
	matchers   []matcher
	health     health
}

// health says whether a Selector picks the series that count health checks.
type health int

const (
	withHealth health = iota
	withoutHealth
	onlyHealth
)

var healthRoute = regexp.MustCompile(`(?i)^/?grpc\.health\.v1\.Health|^((GET|HEAD) )?(/-)?/(healthz?|healthy|health[-_]?check|livez?|liveness|readyz?|readiness)(/(live|ready|liveness|readiness))?/?$`)

func isHealthCheck(labels model.Metric) bool {
	for _, value := range labels {
		if v := string(value); strings.ContainsAny(v, "/.") && healthRoute.MatchString(v) {
			return true
		}
	}
	return false
}

type matcher struct {
	label   model.LabelName
	pattern *regexp.Regexp
	negated bool
}

var (
	selectorSyntax = regexp.MustCompile(`(?s)^([a-zA-Z_:][\w:]*)\s*(?:\{(.*)\})?$`)
	matcherSyntax  = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^']*')\s*(?:,|$)`)
)

// ParseSelector reads a selector.
func ParseSelector(text string) (Selector, error) {
	text = strings.TrimSpace(text)
	wrong := fmt.Errorf(`%.80q must be a metric's name with any matchers, such as http_requests_total{code=~"5.."}; there are no functions or ranges`, text)
	parts := selectorSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Selector{}, wrong
	}
	s := Selector{text: text, name: parts[1]}
	for rest := parts[2]; strings.TrimSpace(rest) != ""; {
		m := matcherSyntax.FindStringSubmatch(rest)
		if m == nil {
			return Selector{}, wrong
		}
		operator, value := m[2], m[3][1:len(m[3])-1]
		if m[3][0] == '"' {
			var err error
			if value, err = strconv.Unquote(m[3]); err != nil {
				return Selector{}, wrong
			}
		}
		if !strings.HasSuffix(operator, "~") {
			value = regexp.QuoteMeta(value)
		}
		pattern, err := regexp.Compile("^(?s:" + value + ")$")
		if err != nil {
			return Selector{}, fmt.Errorf("the matcher for %s: %w", m[1], err)
		}
		s.matchers = append(s.matchers, matcher{model.LabelName(m[1]), pattern, operator[0] == '!'})
		rest = rest[len(m[0]):]
	}
	return s, nil
}

// String returns the selector as it was written.
func (s Selector) String() string { return s.text }

// Given reports whether s is not the zero Selector.
func (s Selector) Given() bool { return s.name != "" }

func named(name string) Selector { return Selector{text: name, name: name} }

// part returns the selector of a histogram's or summary's "_sum", "_count" or "_bucket".
func (s Selector) part(suffix string) Selector {
	s.name += suffix
	return s
}

func (s Selector) matches(labels model.Metric) bool {
	for _, m := range s.matchers {
		if m.pattern.MatchString(string(labels[m.label])) == m.negated {
			return false
		}
	}
	return s.health == withHealth || isHealthCheck(labels) == (s.health == onlyHealth)
}
