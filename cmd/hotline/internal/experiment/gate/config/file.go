package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/prom"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// MaxSize is the most that a configuration file may hold.
const MaxSize = 1 << 20

// Load returns the default settings as changed by a file.
func Load(name string) (*Config, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, err
	}
	c, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

func parse(text []byte) (*Config, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	c, read := Default(), false
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return c, nil
		case err != nil:
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: ") + syntaxHint(text))
		case len(document.Content) == 0 || isNull(document.Content[0]):
			continue
		case read:
			return nil, fmt.Errorf("line %d: a second document; keep all settings in one", document.Line)
		}
		if err := c.keys().read(document.Content[0]); err != nil {
			return nil, err
		}
		read = true
	}
}

// syntaxHint names what is hard to see in a file that is not valid YAML.
func syntaxHint(text []byte) string {
	switch {
	case bytes.Contains(text, []byte("```")):
		return "; remove the ``` lines around the settings"
	case bytes.Contains(text, []byte("\n\t")):
		return "; indent with spaces, not tabs"
	case bytes.Contains(text, []byte("\u00a0")):
		return "; replace the no-break spaces, which come from copying a web page, with plain ones"
	}
	return ""
}

func (c *Config) keys() keys {
	return keys{
		"windows": scalar(parseCount, c.SetWindows),
		"window":  scalar(parseDuration, c.SetWindow),
		"timeout": scalar(parseDuration, store(&c.Timeout)),
		"max_age": scalar(parseDuration, store(&c.MaxAge)),
		"alpha": scalar(parseAmount, func(alpha float64) error {
			if c.Alpha = alpha; alpha <= 0 || alpha > 0.5 {
				return errors.New("want a chance above 0 and up to 0.5, such as 0.02")
			}
			return nil
		}),
		"skip":     list(scalar(parseText, c.SkipCheck)),
		"requests": scalar(prom.ParseSelector, store(&c.Queries.Requests)),
		"errors":   scalar(prom.ParseSelector, store(&c.Queries.Errors)),
		"latency":  scalar(prom.ParseSelector, store(&c.Queries.Latency)),
		"successes": list(scalar(parseText, func(status string) error {
			c.Queries.Successes = append(c.Queries.Successes, status)
			return nil
		})),
		"limits":  c.readLimits,
		"metrics": list(c.readOwn),
	}
}

func (c *Config) readLimits(n *yaml.Node) error {
	checks := keys{}
	for _, name := range append(slices.Collect(maps.Keys(c.Limits)), "latency") {
		checks[name] = func(n *yaml.Node) error {
			names, _ := c.checks(name)
			for _, name := range names {
				limit := c.Limits[name]
				k := limit.keys(slackOf(name))
				read := k.read
				if n.Kind == yaml.ScalarNode {
					read = k["tolerance"]
				}
				if err := read(n); err != nil {
					return err
				}
				c.Limits[name] = limit
			}
			return nil
		}
	}
	return checks.read(n)
}

func (l *Limit) keys(parseSlack func(string) (float64, error)) keys {
	return keys{"tolerance": scalar(parseTolerance, store(&l.Tolerance)), "slack": scalar(parseSlack, store(&l.Slack))}
}

func (c *Config) readOwn(n *yaml.Node) error {
	own, query := Own{Limit: Limit{Tolerance: 0.25}}, prom.Query{}
	k := own.Limit.keys(parseAmount)
	k["name"] = scalar(parseText, store(&own.Name))
	k["metric"] = scalar(prom.ParseSelector, store(&query.Metric))
	k["per"] = scalar(prom.ParseSelector, store(&query.Per))
	k["quantile"] = scalar(parseAmount, func(q float64) error {
		if query.Quantile = q; q <= 0 || q >= 1 {
			return errors.New("want a quantile between 0 and 1, such as 0.99")
		}
		return nil
	})
	k["worse"] = scalar(parseText, func(way string) error {
		way = strings.ToLower(way)
		if own.LowerIsWorse = way == "lower"; way != "lower" && way != "higher" {
			return errors.New("want higher or lower")
		}
		return nil
	})
	if err := k.read(n); err != nil {
		return err
	}
	if own.Name == "" {
		own.Name = query.Metric.String()
	}
	_, err := c.checks(own.Name)
	switch {
	case !query.Metric.Given():
		return errors.New(`each of the metrics needs the key "metric"`)
	case err == nil, own.Name == window.Allocated, own.Name == window.Collections, slices.ContainsFunc(c.Own, func(o Own) bool { return o.Name == own.Name }):
		return fmt.Errorf("the name %.40q is taken: give this metric another", own.Name)
	}
	query.Name = own.Name
	c.Own, c.Queries.Own = append(c.Own, own), append(c.Queries.Own, query)
	return nil
}

// A reader takes in one value of the file.
type reader = func(*yaml.Node) error

// keys reads a mapping.
type keys map[string]reader

// A lineError says where a mistake is.
type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }

// visit reads a node, and gives its line to an error that has none.
func visit(n *yaml.Node, read reader) error {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	err := read(n)
	if err != nil && !errors.As(err, new(lineError)) {
		return lineError{line, err}
	}
	return err
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }

func (k keys) read(n *yaml.Node) error {
	known := strings.Join(slices.Sorted(maps.Keys(k)), ", ")
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return lineError{n.Line, fmt.Errorf(`want "key: value" with the keys %s`, known)}
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		switch {
		case k[key.Value] == nil:
			return lineError{key.Line, fmt.Errorf("unknown key %.40q: the keys here are %s", key.Value, known)}
		case seen[key.Value]:
			return lineError{key.Line, fmt.Errorf("the key %q is given twice", key.Value)}
		}
		seen[key.Value] = true
		if err := visit(pair[1], k[key.Value]); err != nil {
			return err
		}
	}
	return nil
}

// list reads a sequence, or one item in its place.
func list(item reader) reader {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.SequenceNode && !isNull(n) {
			return item(n)
		}
		for _, element := range n.Content {
			if err := visit(element, item); err != nil {
				return err
			}
		}
		return nil
	}
}

func scalar[T any](parse func(string) (T, error), set func(T) error) reader {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.ScalarNode || isNull(n) {
			return errors.New("want a single value")
		}
		value, err := parse(strings.TrimSpace(n.Value))
		if err != nil {
			return err
		}
		return set(value)
	}
}

func store[T any](field *T) func(T) error {
	return func(value T) error {
		*field = value
		return nil
	}
}

func parseText(text string) (string, error) { return text, nil }

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("want a whole number, not %.40q", text)
	}
	return n, nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("want a duration such as 5s, not %.40q", text)
	}
	return d, nil
}

// parseTolerance insists on the sign, since "1" could be 1% or 100%.
func parseTolerance(text string) (float64, error) {
	tolerance, err := parseAmount(text)
	if err != nil || !strings.HasSuffix(text, "%") || tolerance == 0 {
		return 0, fmt.Errorf("want a percentage above zero such as 10%%, not %.40q", text)
	}
	return tolerance, nil
}

var units = map[string]float64{
	"": 1, "%": 0.01, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6,
	"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "kB": 1 << 10, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30,
}

// parseAmount reads a number with any unit, and gives seconds, bytes or a share.
func parseAmount(text string) (float64, error) {
	end := strings.LastIndexAny(text, "0123456789") + 1
	number, err := strconv.ParseFloat(text[:end], 64)
	unit, ok := units[strings.TrimSpace(text[end:])]
	if err != nil || !ok || number < 0 || math.IsInf(number*unit, 0) {
		return 0, fmt.Errorf("want an amount such as 0.5, 2%%, 5ms or 16MiB, not %.40q", text)
	}
	return number * unit, nil
}

// slackOf returns the parser of a built-in check's slack. It insists on that
// check's kind of unit, since a bare 10 taken as seconds would pass any canary.
func slackOf(check string) func(string) (float64, error) {
	suffix, example := "s", "a time such as 5ms"
	switch check {
	case GoroutineGrowth:
		return parseAmount
	case string(window.Allocations), string(window.Heap), HeapGrowth:
		suffix, example = "B", "a size such as 16MiB"
	case string(window.Locks), window.Errors, window.Rejections, window.GCPauses:
		suffix, example = "%", "a percentage such as 0.5%"
	}
	return func(text string) (float64, error) {
		slack, err := parseAmount(text)
		if err == nil && slack != 0 && !strings.HasSuffix(text, suffix) {
			return 0, fmt.Errorf("the slack of %s must be %s, not %.40q", check, example, text)
		}
		return slack, err
	}
}
