package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Merger makes one recording of several, such as those of many processes or hosts.
// Their runs stay apart, since each has its own CPUs and its own ledger.
type Merger struct {
	merged *Recording
	// disputed holds the source files of which the recordings have different versions.
	disputed map[string]bool
}

// Add takes over a recording that was read from the named file.
func (m *Merger) Add(file string, rec *Recording) error {
	if m.merged == nil {
		m.merged, m.disputed = &Recording{Engine: rec.Engine, Machine: rec.Machine, Sources: map[string]map[int]string{}}, map[string]bool{}
	}
	all := m.merged
	if rec.Engine != all.Engine {
		return fmt.Errorf("it is of the %s engine and those before it are of the %s engine, whose figures do not add up: report on them separately", rec.Engine, all.Engine)
	}
	for _, run := range rec.Runs {
		run.Instance = cmp.Or(run.Instance, &Instance{End: rec.Time})
		run.Instance.File = cmp.Or(run.Instance.File, file)
	}
	if all.Runs = append(all.Runs, rec.Runs...); rec.Time.After(all.Time) {
		all.Time = rec.Time
	}
	all.Machine = Machine{common(all.Machine.OS, rec.Machine.OS), common(all.Machine.Arch, rec.Machine.Arch), common(all.Machine.CPU, rec.Machine.CPU)}
	for name, lines := range rec.Sources {
		m.addSource(name, lines)
	}
	return nil
}

func common(a, b string) string {
	if a != b {
		return ""
	}
	return a
}

// addSource drops a file that differs between builds, so that no run is shown with another's code.
func (m *Merger) addSource(name string, lines map[int]string) {
	known := m.merged.Sources[name]
	for n, line := range lines {
		if other, ok := known[n]; ok && other != line {
			m.disputed[name] = true
		}
	}
	switch {
	case m.disputed[name]:
		delete(m.merged.Sources, name)
	case known == nil:
		m.merged.Sources[name] = lines
	default:
		maps.Copy(known, lines)
	}
}

// Recording returns the runs in order of time, or nil if none was added.
func (m *Merger) Recording() (*Recording, error) {
	if m.merged == nil {
		return nil, nil
	}
	slices.SortStableFunc(m.merged.Runs, func(a, b *Run) int { return a.Instance.End.Compare(b.Instance.End) })
	if err := m.merged.checkSize(); err != nil {
		return nil, fmt.Errorf("the recordings are too large together, with %w: name fewer", err)
	}
	return m.merged, nil
}
