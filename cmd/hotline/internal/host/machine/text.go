package machine

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/topology"
)

// maxListWidth is as far as a list of CPUs pushes the next column.
const maxListWidth = 28

// WriteText draws t as a tree, followed by its distances and the process's
// limits. Cores that are alike share a line, unless everyCore is set.
func WriteText(w io.Writer, t *topology.Topology, everyCore bool) error {
	var b strings.Builder
	if t.Model != "" {
		fmt.Fprintln(&b, t.Model)
	}
	fmt.Fprintln(&b, Summary(t))
	writeTree(&b, buildTree(t, everyCore).lines(""))
	writeDistances(&b, t.Nodes)
	fmt.Fprintln(&b)
	tw := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(tw, "Cache line\t%s\n", lineSizes(t))
	if len(t.Kinds) > 1 {
		fmt.Fprintf(tw, "Core kinds\t%s\n", kinds(t))
	}
	if !t.Offline.IsEmpty() {
		fmt.Fprintf(tw, "Offline\t%s\n", List("CPU", t.Offline))
	}
	fmt.Fprintf(tw, "May use\t%s\n", mayUse(t))
	fmt.Fprintf(tw, "CPU quota\t%s\n", quota(t.Limits))
	tw.Flush()
	_, err := io.WriteString(w, terminal.Printable(b.String()))
	return err
}

func writeTree(w io.Writer, lines [][3]string) {
	var nameWidth, listWidth int
	for _, l := range lines {
		nameWidth = max(nameWidth, utf8.RuneCountInString(l[0]))
		if len(l[1]) <= maxListWidth {
			listWidth = max(listWidth, len(l[1]))
		}
	}
	for _, l := range lines {
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("%-*s  %-*s  %s", nameWidth, l[0], listWidth, l[1], l[2]), " "))
	}
}

func writeDistances(w io.Writer, nodes []topology.Node) {
	if len(nodes) < 2 || slices.ContainsFunc(nodes, func(n topology.Node) bool { return n.Distances == nil }) {
		return
	}
	fmt.Fprint(w, "\nNode distances, as the firmware reports them (hotline probe measures them)\n     ")
	for _, to := range nodes {
		fmt.Fprintf(w, "%5d", to.ID)
	}
	for _, from := range nodes {
		fmt.Fprintf(w, "\n%4d:", from.ID)
		for _, to := range nodes {
			fmt.Fprintf(w, "%5d", from.Distances[to.ID])
		}
	}
	fmt.Fprintln(w)
}

func lineSizes(t *topology.Topology) string {
	line := t.LineSize()
	if line == 0 {
		return "unknown: the kernel does not say"
	}
	sizes := []string{fmt.Sprint(line, " bytes")}
	for _, c := range t.Caches {
		if c.LineSize == 0 || c.LineSize == line {
			continue
		}
		if other := fmt.Sprint(c.LineSize, " in ", cacheName(c)); !slices.Contains(sizes, other) {
			sizes = append(sizes, other)
		}
	}
	return strings.Join(sizes, "; ")
}

func kinds(t *topology.Topology) string {
	var lines []string
	for _, k := range t.Kinds {
		line := k.Name + ": " + List("CPU", k.CPUs)
		if k.MaxMHz > 0 {
			line += fmt.Sprintf(", up to %.1f GHz", float64(k.MaxMHz)/1000)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n\t")
}

func mayUse(t *topology.Topology) string {
	l := t.Limits
	var narrowedBy []string
	if l.Cpuset != t.Online {
		narrowedBy = append(narrowedBy, "a cpuset")
	}
	if l.CPUs != l.Cpuset {
		narrowedBy = append(narrowedBy, "affinity")
	}
	text := List("CPU", l.CPUs)
	if len(narrowedBy) > 0 {
		text += " (narrowed by " + strings.Join(narrowedBy, " and ") + ")"
	}
	return text + "; memory on " + List("node", l.Nodes)
}

func quota(l topology.Limits) string {
	for i, g := range l.Cgroups {
		if l.Quota > 0 && g.CPUs() == l.Quota {
			owner := "cgroup"
			if i > 0 {
				owner = "the parent cgroup"
			}
			return fmt.Sprintf("%.4g CPUs (%v every %v), set on %s %s (v%d)", l.Quota, g.Quota, g.Period, owner, g.Path, g.Version)
		}
	}
	if len(l.Cgroups) == 0 {
		return "unknown: no cgroup is visible"
	}
	return "none"
}

// Changes describes how a machine differs from what it was, one change a line.
func Changes(before, after *topology.Topology) []string {
	var changes []string
	setChange := func(noun string, before, after topology.Set) {
		if gone := before.Minus(after); !gone.IsEmpty() {
			changes = append(changes, List(noun, gone)+" went offline")
		}
		if come := after.Minus(before); !come.IsEmpty() {
			changes = append(changes, List(noun, come)+" came online")
		}
	}
	setChange("CPU", before.Online, after.Online)
	setChange("node", nodeIDs(before), nodeIDs(after))
	if now := mayUse(after); now != mayUse(before) {
		changes = append(changes, "may now use "+now)
	}
	if now := quota(after.Limits); now != quota(before.Limits) {
		changes = append(changes, "the CPU quota is now "+terminal.Printable(now))
	}
	return changes
}

func nodeIDs(t *topology.Topology) topology.Set {
	var ids []int
	for _, n := range t.Nodes {
		ids = append(ids, n.ID)
	}
	return topology.NewSet(ids...)
}
