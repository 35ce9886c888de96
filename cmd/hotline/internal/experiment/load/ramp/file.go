package ramp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"golang.org/x/perf/benchfmt"
)

// A sweep is saved in Go's benchmark format. A step has a row for each of its slices, and its
// other figures are on the first of those rows. Keys and units may be added without a new
// version.
const (
	formatVersion = 1
	keyVersion    = "hotline-load"

	unitRate   = "requests/s"
	unitFailed = "failed-" // and the kind
)

// idlePhases name the steps of an Idle.
var idlePhases = []string{"before", "with", "after"}

// config returns the file's keys with the fields that they hold.
func (r *Report) config() map[string]any {
	return map[string]any{
		"sweep": &r.Sweep, "server": &r.Server, "protocol": &r.Protocol, "urls": &r.URLs, "max-errors": &r.MaxErrors, "usable-cpus": &r.usableCPUs,
	}
}

// units returns a step's units with the fields that they hold.
func (p *Point) units(idle *Idle) map[string]any {
	c := &p.CPUs
	units := map[string]any{
		"connections": &p.Connections, "max-in-flight": &p.InFlight, "new-connections": &p.Dialed, "seconds": &p.Seconds, "B/s": &p.Bytes,
		"good": &p.Good, "queued": &p.Queued, "unsent": &p.Unsent, "unloaded-ns": &p.unloaded,
		"server-cpus": &c.Server, "generator-cpus": &c.Generator, "generator-threads": &c.Threads,
		"shared-cpus": &c.Shared, "shared-busy-cpus": &c.Busy, "lost-cpus": &c.Lost,
	}
	for suffix, l := range map[string]*load.Percentiles{"-ns": &p.Latency, "-from-send-ns": &p.Service, "-lag-ns": &p.Lag} {
		for name, field := range map[string]*time.Duration{"p50": &l.P50, "p75": &l.P75, "p90": &l.P90, "p99": &l.P99, "p999": &l.P999, "max": &l.Max} {
			units[name+suffix] = field
		}
	}
	if idle != nil && p == idle.Steps[1] {
		maps.Copy(units, map[string]any{
			"idle-opened": &idle.Opened, "idle-kept": &idle.Kept, "resident-before-B": &idle.Before, "resident-after-B": &idle.After, "resident-loaded-B": &idle.Loaded,
		})
	}
	return units
}

// get returns the value of a field of config or units.
func get(field any) string {
	v := reflect.ValueOf(field).Elem()
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanFloat():
		return number(v.Float())
	}
	return v.String()
}

// set sets such a field, if it is one, to text or to the number x.
func set(field any, text string, x float64) {
	if field == nil {
		return
	}
	switch v := reflect.ValueOf(field).Elem(); {
	case v.CanInt():
		v.SetInt(int64(x))
	case v.CanFloat():
		v.SetFloat(x)
	default:
		v.SetString(text)
	}
}

// Write saves the steps, for [Read] and for benchstat.
func (r *Report) Write(w io.Writer) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s: %d\n", keyVersion, formatVersion)
	config := r.config()
	for _, key := range slices.Sorted(maps.Keys(config)) {
		fmt.Fprintf(&b, "%s: %s\n", key, get(config[key]))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "%s%s\n", notePrefix, strings.Join(strings.Fields(note), " "))
	}
	for _, s := range r.Series {
		b.WriteString("\n")
		if s.Idle != nil {
			for i, p := range s.Idle.Steps {
				r.writeStep(&b, "BenchmarkIdle/phase="+idlePhases[i], s, p)
			}
		}
		for _, p := range s.Points {
			r.writeStep(&b, "BenchmarkLoad", s, p)
		}
	}
	_, err := b.WriteTo(w)
	return err
}

const notePrefix = "# Note: "

func (r *Report) writeStep(b *bytes.Buffer, name string, s *Series, p *Point) {
	name += "/" + r.Sweep + "=" + number(p.Load)
	if s.GOMAXPROCS > 0 {
		name += "/gomaxprocs=" + strconv.Itoa(s.GOMAXPROCS)
	}
	for i, rate := range p.rates {
		fmt.Fprintf(b, "%s 1 %s %s", name, number(rate), unitRate)
		if rate > 0 {
			fmt.Fprintf(b, " %.6g ns/op", 1e9/rate)
		}
		if i == 0 {
			units := p.units(s.Idle)
			for f, n := range p.Errors {
				units[unitFailed+string(f)] = &n
			}
			for _, unit := range slices.Sorted(maps.Keys(units)) {
				if value := get(units[unit]); value != "0" {
					fmt.Fprintf(b, " %s %s", value, unit)
				}
			}
		}
		b.WriteString("\n")
	}
}

var (
	versionLine = regexp.MustCompile(`(?m)^` + keyVersion + `:\s+(\d+)`)
	stepName    = regexp.MustCompile(`^(?:Load|Idle/phase=(\w+))/(?:concurrency|rate)=([1-9][0-9]{0,8}(?:\.[0-9]+)?)(?:/gomaxprocs=([0-9]{1,4}))?$`)
)

// IsSaved reports whether text is a saved load sweep.
func IsSaved(text []byte) bool { return versionLine.Match(text) }

// Read analyzes a saved sweep again. For predict, see [Plan].
func Read(text []byte, predict []int) (*Report, error) {
	if m := versionLine.FindSubmatch(text); m == nil || string(m[1]) != strconv.Itoa(formatVersion) {
		return nil, fmt.Errorf("it is not in format %d of a load sweep: open it with a newer hotline", formatVersion)
	}
	r := new(Report)
	for line := range strings.Lines(string(text)) {
		if note, ok := strings.CutPrefix(line, notePrefix); ok {
			r.Notes = append(r.Notes, strings.TrimSpace(note))
		}
	}
	steps := map[string]*Point{}
	err := timing.ReadResults(bytes.NewReader(text), func(row *benchfmt.Result) {
		if len(steps) <= maxSteps*maxSteps {
			r.readRow(row, steps)
		}
	})
	if err != nil {
		return nil, err
	}
	if !r.whole(steps) {
		return nil, damage(text)
	}
	for _, p := range steps {
		p.sum()
	}
	r.analyze(predict)
	return r, nil
}

// damage says what is wrong with a sweep that is not whole.
func damage(text []byte) error {
	for i, line := range strings.Split(string(text), "\n") {
		words := strings.Fields(line)
		// A row is a name, a count, and then pairs of a number and a unit.
		for j := 2; j < len(words) && strings.HasPrefix(line, "Benchmark"); j += 2 {
			if _, err := strconv.ParseFloat(words[j], 64); err != nil {
				return fmt.Errorf("line %d is damaged: it has %.40q where a number belongs; undo the edit, or save the sweep again", i+1, words[j])
			}
		}
	}
	return errors.New("the load sweep in it is damaged or incomplete: save it again, and give each sweep a file of its own")
}

func (r *Report) readRow(row *benchfmt.Result, steps map[string]*Point) {
	const largest = 1e15 // keeps sums and products in range
	m := stepName.FindStringSubmatch(row.Name.String())
	if m == nil {
		return
	}
	parse := func(text string) float64 {
		if x, _ := strconv.ParseFloat(text, 64); x > 0 && x < largest {
			return x
		}
		return 0
	}
	for key, field := range r.config() {
		text := strings.TrimSpace(row.GetConfig(key))
		set(field, text, parse(text))
	}
	if procs, n := int(parse(m[3])), len(r.Series); n == 0 || r.Series[n-1].GOMAXPROCS != procs {
		r.Series = append(r.Series, &Series{GOMAXPROCS: procs})
	}
	s, p := r.Series[len(r.Series)-1], steps[m[0]]
	if p == nil {
		p = &Point{Load: parse(m[2]), Errors: map[load.Failure]int64{}}
		steps[m[0]] = p
		if phase := slices.Index(idlePhases, m[1]); phase >= 0 {
			s.Idle = cmp.Or(s.Idle, new(Idle))
			s.Idle.Steps[phase] = p
		} else if m[1] == "" {
			s.Points = append(s.Points, p)
		}
	}
	units := p.units(s.Idle)
	for _, v := range row.Values {
		x, unit := timing.Printed(v)
		if inRange := x >= 0 && x < largest; !inRange {
			continue
		}
		if kind, ok := strings.CutPrefix(unit, unitFailed); ok {
			p.Errors[load.Failure(kind)] = int64(x)
		} else if unit == unitRate {
			p.rates = append(p.rates, x)
		}
		set(units[unit], "", x)
	}
}

// whole reports whether what was read is one sweep, with nothing missing.
func (r *Report) whole(steps map[string]*Point) bool {
	for _, p := range steps {
		if p.Seconds < MinDuration.Seconds() || p.CPUs.Threads == 0 || len(p.rates) != slicesInStep {
			return false
		}
	}
	for i, s := range r.Series {
		if len(s.Points) == 0 || len(s.Points) > maxSteps || i > 0 && s.GOMAXPROCS <= r.Series[i-1].GOMAXPROCS ||
			!slices.IsSortedFunc(s.Points, func(a, b *Point) int { return cmp.Compare(a.Load, b.Load) }) ||
			s.Idle != nil && slices.Contains(s.Idle.Steps[:], nil) {
			return false
		}
	}
	return len(r.Series) > 0 && (r.Sweep == sweepClients || r.Sweep == sweepRate)
}
