package scale

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxSettings bounds the work for one series, and is more than a table can show.
const maxSettings = 1024

// A subject is what the series that are compared have in common.
type subject struct {
	pkg, name string
	procs     int // zero if GOMAXPROCS is swept
}

// group sorts the rows into series, with the series of one subject together.
// It leaves out, and returns the names of, benchmarks with one setting or none.
func (r *Results) group() (groups [][]*Series, skipped []string) {
	var subjects []subject
	bySubject := map[subject][]*Series{}
	label, pkgOf := r.labeller(), r.packages()
	for _, row := range r.rows {
		key, setting := subject{pkg: cmp.Or(row.pkg, pkgOf[row.name]), name: row.name}, strconv.Itoa(row.procs)
		if r.Param != "" {
			var ok bool
			if key.name, setting, ok = cutParam(row.name, r.Param); !ok {
				skipped = append(skipped, row.name)
				continue
			}
			key.procs = row.procs
		}
		all, source := bySubject[key], label(row.origin)
		if all == nil {
			subjects = append(subjects, key)
		}
		i := slices.IndexFunc(all, func(s *Series) bool { return s.Source == source })
		if i < 0 {
			i, all = len(all), append(all, &Series{Package: key.pkg, Benchmark: key.name, GOMAXPROCS: key.procs, Source: source, CPU: row.cpu})
			bySubject[key] = all
		}
		all[i].add(setting, row)
	}
	for _, key := range subjects {
		all := mergeSingles(bySubject[key])
		if !slices.ContainsFunc(all, func(s *Series) bool { return len(s.Points) > 1 }) {
			skipped = append(skipped, all[0].Points[0].rows[0].name)
			continue
		}
		for _, s := range all {
			s.sortPoints()
		}
		groups = append(groups, all)
	}
	return groups, skipped
}

// labeller returns a function that names an origin by what sets it apart.
func (r *Results) labeller() func(origin) string {
	var files, toolchains, cpus bool
	seen := map[string]origin{}
	for _, row := range r.rows {
		first, ok := seen[row.file]
		if !ok {
			first, seen[row.file] = row.origin, row.origin
		}
		files = len(seen) > 1
		toolchains = toolchains || row.toolchain != first.toolchain
		cpus = cpus || row.cpu != first.cpu
	}
	bases := map[string]bool{}
	for file := range seen {
		bases[filepath.Base(file)] = true
	}
	return func(o origin) string {
		if len(bases) == len(seen) {
			o.file = filepath.Base(o.file)
		}
		var parts []string
		for i, differs := range []bool{files, toolchains, cpus} {
			if part := []string{o.file, o.toolchain, o.cpu}[i]; differs && part != "" {
				parts = append(parts, part)
			}
		}
		return strings.Join(parts, " ")
	}
}

// packages gives each benchmark's package, for rows pasted without their header.
func (r *Results) packages() map[string]string {
	pkgOf := map[string]string{}
	for _, row := range r.rows {
		pkgOf[row.name] = cmp.Or(pkgOf[row.name], row.pkg)
	}
	return pkgOf
}

func (s *Series) point(setting string) *Point {
	if i := slices.IndexFunc(s.Points, func(p *Point) bool { return p.Setting == setting }); i >= 0 {
		return s.Points[i]
	}
	return nil
}

func (s *Series) add(setting string, r row) {
	if len(s.Points) > maxSettings {
		return // Analyze refuses it
	}
	p := s.point(setting)
	if p == nil {
		p = &Point{Setting: setting, GOMAXPROCS: r.procs, Oversubscribed: r.cpus > 0 && r.procs > r.cpus}
		s.Points = append(s.Points, p)
	}
	p.rows = append(p.rows, r)
}

// mergeSingles joins series that have one setting each on one kind of machine:
// they are a sweep that was saved as a file for each value.
func mergeSingles(all []*Series) []*Series {
	if slices.ContainsFunc(all, func(s *Series) bool { return len(s.Points) > 1 || s.CPU != all[0].CPU }) {
		return all
	}
	merged := all[0]
	merged.Source = ""
	for _, s := range all[1:] {
		for _, r := range s.Points[0].rows {
			merged.add(s.Points[0].Setting, r)
		}
	}
	return all[:1]
}

// sortPoints puts numeric settings in order, and leaves others as they came.
func (s *Series) sortPoints() {
	size := map[*Point]float64{}
	for _, p := range s.Points {
		var ok bool
		if size[p], ok = magnitude(p.Setting); !ok {
			return
		}
	}
	slices.SortStableFunc(s.Points, func(a, b *Point) int { return cmp.Compare(size[a], size[b]) })
}

func (r *Results) note(text string) {
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

func (r *Results) noteSkipped(names []string) {
	const shown = 3
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	if len(names) > 0 {
		r.note(fmt.Sprintf("Left out, because they lack two values of %s: %s.", axisName(cmp.Or(r.Param, paramProcs)), strings.Join(names, ", ")))
	}
}

func noSuchParam(param, example string) error {
	return fmt.Errorf("no benchmark has two values of %s in its sub-benchmarks' names (one is %s): "+
		"name them like b.Run(\"%[1]s=8\", ...), or use -param %[3]s for the last part of the name", param, example, paramLast)
}
