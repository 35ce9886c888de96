package scale

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	procsSuffix = regexp.MustCompile(`-([1-9][0-9]{0,3})$`)
	endsInValue = regexp.MustCompile(`[=-][0-9]+$`)
)

// cutProcs splits off what may be a GOMAXPROCS suffix. It returns 0 if there is none.
func cutProcs(name string) (base string, procs int) {
	if m := procsSuffix.FindStringSubmatch(name); m != nil {
		procs, _ = strconv.Atoi(m[1])
		name = strings.TrimSuffix(name, m[0])
	}
	return name, procs
}

// A stem is the rows of one file whose names differ only in a final "-N".
type stem struct{ file, base string }

// splitProcs moves each row's GOMAXPROCS out of its name. At GOMAXPROCS=1 there
// is no suffix, so in "size-8" the 8 is part of the name if "size-8-2" exists
// or "size" is the swept parameter. Unless told that the suffixes are
// GOMAXPROCS, it returns the stems of which that cannot be known.
func (r *Results) splitProcs(told bool) (unclear map[stem][]int) {
	names, bases := map[string]bool{}, map[string]bool{}
	for _, row := range r.rows {
		names[row.name] = true
		if base, procs := cutProcs(row.name); procs > 0 {
			bases[base] = true
		}
	}
	type fileProcs struct {
		file  string
		procs int
	}
	certain, suffixes := map[fileProcs]bool{}, map[stem][]int{}
	for i := range r.rows {
		row := &r.rows[i]
		row.procs = 1
		base, procs := cutProcs(row.name)
		if procs == 0 || bases[row.name] || r.Param != "" && strings.Contains(base, "/") && strings.EqualFold(path.Base(base), r.Param) {
			continue
		}
		row.name, row.procs = base, procs
		// A function's name has no hyphen, and go test never prints "-1".
		if row.swept || told || !strings.Contains(base, "/") || procs > 1 && (names[base] || endsInValue.MatchString(base)) {
			certain[fileProcs{row.file, procs}] = true
		} else if key := (stem{row.file, base}); len(suffixes[key]) <= maxSettings && !slices.Contains(suffixes[key], procs) {
			suffixes[key] = append(suffixes[key], procs)
		}
	}
	unclear = map[stem][]int{}
	for key, all := range suffixes {
		if len(all) > 1 && slices.ContainsFunc(all, func(procs int) bool { return !certain[fileProcs{key.file, procs}] }) {
			unclear[key] = all
		}
	}
	return unclear
}

// settle deals with the rows whose suffix is unclear.
func (r *Results) settle(unclear map[stem][]int) error {
	lastParts := map[string]map[string]bool{}
	for _, row := range r.rows {
		parent := path.Dir(row.name)
		if lastParts[parent] == nil {
			lastParts[parent] = map[string]bool{}
		}
		lastParts[parent][path.Base(row.name)] = true
	}
	for i := range r.rows {
		row := &r.rows[i]
		switch all := unclear[stem{row.file, row.name}]; {
		case all == nil:
		case r.Param == "":
			return fmt.Errorf("%s: in %s-%d and -%d, the number may be GOMAXPROCS, or part of the name in a run on one CPU: "+
				"add -param %s if it is GOMAXPROCS, and -param %s if not",
				row.file, row.name, all[0], all[1], paramProcs, path.Base(row.name))
		case r.Param == paramLast && len(lastParts[path.Dir(row.name)]) == 1: // nothing else varies there
			row.name, row.procs = row.name+"-"+strconv.Itoa(row.procs), 1
		}
	}
	return nil
}
