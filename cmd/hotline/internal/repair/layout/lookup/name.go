// Package lookup finds a type's layout by its name, in source or in a binary.
package lookup

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// A name is a type's name as a user writes it: [package.]Type[[arguments]].
type name struct {
	pkg, typ, args string
}

const maxName = 1000

func parseName(s string) (name, error) {
	if len(s) > maxName {
		return name{}, fmt.Errorf("a type's name may have at most %d bytes", maxName)
	}
	var n name
	rest := strings.TrimPrefix(s, "*")
	if i := strings.Index(rest, "["); i >= 0 {
		rest, n.args = rest[:i], rest[i:]
	}
	n.typ = rest
	if i := strings.LastIndex(rest, "."); i >= 0 {
		n.pkg, n.typ = rest[:i], rest[i+1:]
	}
	if !token.IsIdentifier(n.typ) || strings.HasPrefix(n.pkg, "-") {
		return name{}, fmt.Errorf("%q is not a type's name; write it as pkg.Type, import/path.Type or ./dir.Type", s)
	}
	return n, nil
}

func (n name) String() string {
	if n.pkg == "" {
		return n.typ + n.args
	}
	return n.pkg + "." + n.typ + n.args
}

// notFound returns an error that suggests the known names most like want.
func notFound(what string, want name, known []name) error {
	type scored struct {
		name     string
		distance int
	}
	var near []scored
	for _, k := range known {
		d := distance(strings.ToLower(want.typ), strings.ToLower(k.typ))
		if strings.Contains(strings.ToLower(k.typ), strings.ToLower(want.typ)) {
			d = min(d, 2)
		}
		if want.pkg != "" && !inPackage(k.pkg, want.pkg) {
			d += 2
		}
		near = append(near, scored{k.String(), d})
	}
	slices.SortFunc(near, func(a, b scored) int {
		return cmp.Or(a.distance-b.distance, len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	})
	var names []string
	for _, s := range slices.Compact(near) {
		if len(names) < 5 && s.distance <= near[0].distance+1 {
			names = append(names, s.name)
		}
	}
	if names == nil {
		return fmt.Errorf("%s", what)
	}
	return fmt.Errorf("%s; the nearest names are %s", what, strings.Join(names, ", "))
}

// inPackage reports whether want can mean the package with the given path.
func inPackage(path, want string) bool {
	if i := strings.LastIndex(path, "/v"); i > 0 && strings.Trim(path[i+2:], "0123456789") == "" && inPackage(path[:i], want) {
		return true
	}
	return path == want || strings.HasSuffix(path, "/"+want)
}

// distance counts the edits of one byte that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func ambiguous(n name, matches []string) error {
	slices.Sort(matches)
	return fmt.Errorf("%s could be any of these; name one:\n\t%s", n, strings.Join(matches, "\n\t"))
}
