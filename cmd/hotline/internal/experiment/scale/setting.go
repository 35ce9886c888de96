package scale

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hotline-go/hotline/topology"
)

const (
	// maxProcs is well above any machine, and keeps a typo from starting a
	// process with millions of Ps.
	maxProcs = 8192

	// paramLast stands for the last part of a sub-benchmark's name, whatever it is.
	paramLast = "last"
)

// ParseCPUs reads a list of GOMAXPROCS values such as "1,2,4" or "1-8", and
// returns them in ascending order.
func ParseCPUs(list string) ([]int, error) {
	set, err := topology.ParseSet(strings.ReplaceAll(list, " ", ""))
	values := slices.Collect(set.All())
	if err != nil || len(values) == 0 || values[0] < 1 || values[len(values)-1] > maxProcs {
		return nil, fmt.Errorf("want numbers of CPUs from 1 to %d, such as 1,2,4 or 1-8", maxProcs)
	}
	return values, nil
}

// ParseGOGC reads a list of GOGC values such as "50,100,off".
func ParseGOGC(list string) ([]string, error) {
	var values []string
	for value := range strings.SplitSeq(list, ",") {
		value = strings.ToLower(strings.TrimSpace(value))
		if n, err := strconv.ParseUint(value, 10, 31); err == nil {
			value = strconv.FormatUint(n, 10)
		} else if value != "off" {
			return nil, fmt.Errorf("%q is neither a percentage nor off: try 50,100,400,off", value)
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) < 2 {
		return nil, fmt.Errorf("a sweep needs two values or more, such as %s,%s", values[0], "800")
	}
	return values, nil
}

// defaultCPUs returns powers of two up to cpus, then cpus itself. It adds a
// point in the top half, where a curve bends.
func defaultCPUs(cpus int) []int {
	values := []int{cpus, max(1, 3*cpus/4)}
	for n := 1; n < cpus; n *= 2 {
		values = append(values, n)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func thisMachine() machine {
	m := machine{goos: runtime.GOOS, goarch: runtime.GOARCH, cpus: runtime.NumCPU()}
	t, err := topology.Discover()
	if err != nil {
		return m
	}
	m.cpu, m.cpus = t.Model, min(m.cpus, t.Limits.Parallelism())
	for _, core := range t.Cores {
		if !core.CPUs.Intersect(t.Limits.CPUs).IsEmpty() {
			m.cores++
		}
	}
	return m
}

// cutParam finds a parameter in a benchmark's name, written as "workers=8",
// "workers-8", "workers_8", "workers:8" or "workers8". It returns the name
// without that part, and the value.
func cutParam(name, param string) (rest, value string, ok bool) {
	parts := strings.Split(name, "/")
	for i := len(parts) - 1; i > 0; i-- {
		if value, ok := paramValue(parts[i], param); ok {
			return strings.Join(slices.Delete(parts, i, i+1), "/"), value, true
		}
	}
	if last := len(parts) - 1; param == paramLast && last > 0 {
		return strings.Join(parts[:last], "/"), parts[last], true
	}
	return name, "", false
}

func paramValue(part, param string) (string, bool) {
	if len(part) <= len(param) || !strings.EqualFold(part[:len(param)], param) {
		return "", false
	}
	value := part[len(param):]
	if strings.ContainsAny(value[:1], "=-_:") {
		return value[1:], len(value) > 1
	}
	return value, unicode.IsDigit(rune(value[0]))
}

// magnitude returns the number that a setting stands for, if it is one.
func magnitude(setting string) (float64, bool) {
	if setting == "off" {
		return math.Inf(1), true
	}
	n, err := strconv.ParseFloat(setting, 64)
	return n, err == nil && !math.IsNaN(n)
}
