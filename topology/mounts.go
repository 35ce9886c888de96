package topology

import (
	"path"
	"slices"
	"strings"
)

// A mount is one place where a cgroup hierarchy, or part of one, appears.
type mount struct {
	version int
	root    string   // the cgroup that appears at point
	point   string   // the directory
	options []string // in version 1, these include the controllers
}

// mounts returns the cgroup mounts of the process whose directory is dir.
func (r *reader) mounts(dir string) []mount {
	var mounts []mount
	add := func(fstype, root, point, options string) {
		if version, ok := cgroupVersions[fstype]; ok {
			mounts = append(mounts, mount{version, mountEscapes.Replace(root), mountEscapes.Replace(point), strings.Split(options, ",")})
		}
	}
	text, ok := r.text(dir + "/mountinfo")
	for line := range strings.Lines(text) {
		// ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS
		if before, after, ok := strings.Cut(line, " - "); ok && strings.HasPrefix(after, "cgroup") {
			if where, what := strings.Fields(before), strings.Fields(after); len(where) >= 5 {
				add(what[0], where[3], where[4], what[len(what)-1])
			}
		}
	}
	if !ok && dir == "proc/self" {
		text, _ = r.text("proc/mounts")
		for line := range strings.Lines(text) {
			// SOURCE POINT TYPE OPTIONS 0 0
			if f := strings.Fields(line); len(f) >= 4 {
				add(f[2], "/", f[1], f[3])
			}
		}
	}
	return mounts
}

var (
	cgroupVersions = map[string]int{"cgroup": 1, "cgroup2": 2}
	mountEscapes   = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
)

// serves reports whether m shows a version 1 controller or, for "", version 2.
func (m mount) serves(controller string) bool {
	if controller == "" {
		return m.version == 2
	}
	return m.version == 1 && slices.Contains(m.options, controller)
}

// chain returns the cgroup called name and its parents up to m's root, or nil
// if m does not show it. prefix is the directory in which m's point lies.
//
// Names are not cleaned: one outside the reader's cgroup namespace starts with
// "/..", and matches only a mount whose root does too.
func (m mount) chain(prefix, name string) []Cgroup {
	root := strings.TrimSuffix(m.root, "/")
	below, ok := strings.CutPrefix(strings.TrimSuffix(name, "/"), root)
	if !ok || below != "" && below[0] != '/' || slices.Contains(strings.Split(below, "/"), "..") {
		return nil
	}
	var chain []Cgroup
	for {
		g := Cgroup{Version: m.version, Path: root + below, Dir: path.Join(".", prefix, m.point, below)}
		if g.Path == "" {
			g.Path = "/"
		}
		if chain = append(chain, g); below == "" {
			return chain
		}
		below = below[:strings.LastIndexByte(below, '/')]
	}
}
