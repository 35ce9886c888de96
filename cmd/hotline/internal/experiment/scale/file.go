package scale

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"golang.org/x/perf/benchfmt"
)

// hotline's files are in Go's benchmark format, with these configuration keys
// beside the go command's. Keys and units may be added without a new version.
const (
	formatVersion = 1

	keyVersion   = "hotline-scale"
	keyParam     = "sweep"
	keyToolchain = "toolchain"
	keyCPUs      = "usable-cpus"
	keyCores     = "usable-cores"
	keySpoiled   = "spoiled"
	keyLoad      = "hotline-load" // marks a load sweep
)

// Write writes the results in Go's benchmark format.
func (r *Results) Write(w io.Writer) error {
	out := benchfmt.NewWriter(w)
	for _, row := range r.rows {
		res := &benchfmt.Result{Name: benchfmt.Name(strings.TrimPrefix(row.printedName(), "Benchmark")), Iters: row.iterations}
		config := func(key, value string) {
			if value != "" && value != "0" {
				res.Config = append(res.Config, benchfmt.Config{Key: key, Value: []byte(value), File: true})
			}
		}
		config("goos", row.goos)
		config("goarch", row.goarch)
		config("pkg", row.pkg)
		config("cpu", row.cpu)
		config(keyVersion, strconv.Itoa(formatVersion))
		config(keyParam, cmp.Or(r.Param, paramProcs))
		config(keyToolchain, row.toolchain)
		config(keyCPUs, strconv.Itoa(row.cpus))
		config(keyCores, strconv.Itoa(row.cores))
		config(keySpoiled, row.spoiled)
		res.Values = []benchfmt.Value{{Value: row.values[unitTime], Unit: unitTime}}
		for _, unit := range slices.Sorted(maps.Keys(row.values)) {
			if unit != unitTime {
				res.Values = append(res.Values, benchfmt.Value{Value: row.values[unit], Unit: unit})
			}
		}
		if err := out.Write(res); err != nil {
			return err
		}
	}
	return nil
}

func (r row) printedName() string {
	// The testing package omits "-1", which makes "size-8" look like GOMAXPROCS.
	if r.procs == 1 && !procsSuffix.MatchString(r.name) {
		return r.name
	}
	return r.name + "-" + strconv.Itoa(r.procs)
}

// ReadFiles reads benchmark results, keeping those whose names match a -bench
// pattern. The name "-" stands for stdin. If param is empty, what the files say
// was swept is used, or else GOMAXPROCS.
func ReadFiles(names []string, stdin io.Reader, bench, param string) (*Results, error) {
	results := &Results{Param: param}
	for _, name := range names {
		text, err := ReadText(name, stdin)
		if err == nil {
			err = results.parse(name, text)
		}
		if err != nil {
			return nil, err
		}
	}
	unclear := results.splitProcs(strings.EqualFold(param, paramProcs))
	matches, err := nameMatcher(bench)
	if err != nil {
		return nil, err
	}
	example := results.rows[0].name
	if results.rows = slices.DeleteFunc(results.rows, func(r row) bool { return !matches(r.name) }); results.Empty() {
		return nil, fmt.Errorf("no result matches -bench %s; the first is %s", bench, example)
	}
	return results, results.settle(unclear)
}

// parse adds a file's rows, with their GOMAXPROCS suffixes still in their names.
func (r *Results) parse(file string, text []byte) error {
	before, newest, isLoad := len(r.rows), 0, false
	err := timing.ReadResults(bytes.NewReader(text), func(res *benchfmt.Result) {
		number := func(key string) int {
			n, _ := strconv.Atoi(strings.TrimSpace(res.GetConfig(key)))
			return n
		}
		word := func(key string) string { return strings.TrimSpace(res.GetConfig(key)) }
		row := row{name: "Benchmark" + res.Name.String(), iterations: res.Iters, values: map[string]float64{}}
		row.origin = origin{file: file, pkg: word("pkg"), toolchain: word(keyToolchain)}
		row.machine = machine{goos: word("goos"), goarch: word("goarch"), cpu: word("cpu")}
		if version := number(keyVersion); version > 0 {
			newest = max(newest, version)
			row.swept, row.spoiled, row.cpus, row.cores = true, word(keySpoiled), number(keyCPUs), number(keyCores)
			r.Param = cmp.Or(r.Param, word(keyParam))
		}
		isLoad = isLoad || word(keyLoad) != ""
		for _, v := range res.Values {
			if value, unit := timing.Printed(v); value >= 0 && value < maxValue {
				row.values[unit] = value
			}
		}
		if seconds, ok := row.values["sec/op"]; ok {
			row.values[unitTime] = seconds * 1e9
		}
		if row.values[unitTime] > 1/maxValue {
			r.rows = append(r.rows, row)
		}
	})
	if strings.EqualFold(r.Param, paramProcs) {
		r.Param = ""
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", file, err)
	case isLoad:
		return fmt.Errorf("%s is a load sweep: show it on its own, or compare several with benchstat", file)
	case newest > formatVersion:
		return fmt.Errorf("%s is in format %d and this hotline reads up to %d: open it with a newer hotline", file, newest, formatVersion)
	case len(r.rows) == before:
		return fmt.Errorf("%s holds no benchmark result with ns/op: pass the output of 'go test -bench . -cpu 1,2,4,8 -count 6', or put -- before a command to time it", file)
	}
	r.markFailures(file, text, r.rows[before:])
	return nil
}

// maxValue keeps products and ratios of a file's values finite.
const maxValue = 1e30

// nameMatcher matches each part of a name against its part of the pattern.
func nameMatcher(pattern string) (func(name string) bool, error) {
	var levels []*regexp.Regexp
	for part := range strings.SplitSeq(pattern, "/") {
		re, err := regexp.Compile(part)
		if err != nil {
			return nil, fmt.Errorf("-bench: %w", err)
		}
		levels = append(levels, re)
	}
	return func(name string) bool {
		parts := strings.Split(name, "/")
		for i, re := range levels {
			if i >= len(parts) || !re.MatchString(parts[i]) {
				return false
			}
		}
		return true
	}, nil
}

// IsFile reports whether an operand names results to read, not a package.
func IsFile(operand string) bool {
	info, err := os.Stat(operand)
	return operand == "-" || err == nil && !info.IsDir() && !strings.HasSuffix(operand, ".go")
}
