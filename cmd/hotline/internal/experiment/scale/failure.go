package scale

import (
	"fmt"
	"regexp"
	"strings"
)

// A CI log may put a time before each line.
var (
	nameLine   = regexp.MustCompile(`^(?:\d\S*)?\s*(Benchmark(?:[^a-z\s]\S*)?)(\s.*)?$`)
	failLine   = regexp.MustCompile(`--- FAIL: (Benchmark\S*)`)
	failedExit = regexp.MustCompile(`^(?:\d\S*)?\s*(?:FAIL(?:\s|$)|exit status \d+\s*$|signal: \w)`)
)

// A benchmarkID is a benchmark's name as it is printed, and its package.
type benchmarkID struct{ pkg, name string }

// unfinished returns the benchmarks in go test's output that failed, crashed or
// were cut off, and whether anything at all failed.
func unfinished(text []byte) (ids []benchmarkID, failed bool) {
	// The testing package prints a name, runs the benchmark, and then prints its
	// figures. With -v the name comes once, alone on a line, before all of its results.
	var pkg, pending, announced string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSuffix(line, "\n")
		var named []string
		if strings.Contains(line, "Benchmark") && !strings.Contains(line, "ns/op") {
			if m := failLine.FindStringSubmatch(line); m != nil {
				ids, failed, pending, announced = append(ids, benchmarkID{pkg, m[1]}), true, "", ""
				continue
			}
			named = nameLine.FindStringSubmatch(line)
		}
		switch {
		case strings.Contains(line, "ns/op"):
			pending = ""
		case strings.Contains(line, "--- SKIP"), strings.HasPrefix(line, "PASS"), strings.HasPrefix(line, "ok "):
			pending, announced = "", ""
		case named != nil && named[2] == "":
			announced = named[1]
		case named != nil:
			pending = named[1]
		case strings.HasPrefix(line, "pkg:"):
			pkg = strings.TrimSpace(strings.TrimPrefix(line, "pkg:"))
		case failedExit.MatchString(line):
			if pending == "" {
				pending = announced
			}
			if failed = true; pending != "" {
				ids = append(ids, benchmarkID{pkg, pending})
			}
			pending, announced = "", ""
		}
	}
	if pending != "" {
		ids = append(ids, benchmarkID{pkg, pending})
	}
	return ids, failed
}

// markFailures spoils the rows, which still have their suffixes, of each
// benchmark that did not finish: the setting that broke it is missing from its curve.
func (r *Results) markFailures(file string, text []byte, rows []row) {
	ids, failed := unfinished(text)
	printed := map[benchmarkID]string{}
	for _, id := range ids {
		base, _ := cutProcs(id.name)
		printed[id], printed[benchmarkID{id.pkg, base}] = id.name, id.name
	}
	explained := false
	for i := range rows {
		row := &rows[i]
		base, _ := cutProcs(row.name)
		for _, name := range []string{base, row.name} {
			if at := printed[benchmarkID{row.pkg, name}]; at != "" {
				row.spoiled = fmt.Sprintf("%s failed or was cut off, so its results are incomplete; mend that and run it again", at)
				row.failed, explained = true, true
			}
		}
	}
	if failed && !explained {
		r.note(fmt.Sprintf("The run in %s failed, so benchmarks or settings may be missing from it.", file))
	}
}

// Failure returns an error if a benchmark that was read from a file did not finish.
func (r *Results) Failure() error {
	for _, row := range r.rows {
		if row.failed {
			return fmt.Errorf("%s: %s", row.file, row.spoiled)
		}
	}
	return nil
}

// spoiled returns why the series' timings cannot be trusted, if they cannot.
func (s *Series) spoiled() string {
	for _, p := range s.Points {
		for _, row := range p.rows {
			if row.spoiled != "" {
				return row.spoiled
			}
		}
	}
	return ""
}
