package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/topology"
)

// A part is one line of the tree.
type part struct {
	name     string
	cpus     topology.Set
	detail   string
	cores    int // how many cores the line stands for; 0 for other parts
	children []*part
}

// buildTree nests the parts by their CPUs, because the levels have no fixed
// order: a node may hold packages, and a cache may hold nodes.
func buildTree(t *topology.Topology, everyCore bool) *part {
	parts := slices.Concat(packageParts(t), nodeParts(t), cacheAndCoreParts(t))
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(b.cpus.Len(), a.cpus.Len()) })
	root := &part{cpus: t.Online}
	for _, p := range parts {
		root.insert(p)
	}
	root.arrange(everyCore)
	return root
}

func packageParts(t *topology.Topology) (parts []*part) {
	for _, p := range t.Packages {
		parts = append(parts, &part{name: fmt.Sprint("package ", p.ID), cpus: p.CPUs})
	}
	return parts
}

func nodeParts(t *topology.Topology) (parts []*part) {
	for _, n := range t.Nodes {
		p := &part{name: fmt.Sprint("node ", n.ID), cpus: n.CPUs}
		if !n.HasMemory {
			p.detail = "no memory"
		} else if n.Memory > 0 {
			p.detail = text.Bytes(n.Memory)
		}
		parts = append(parts, p)
	}
	return parts
}

// cacheAndCoreParts gives a shared cache a line of its own, and lists a private
// one on its core's line.
func cacheAndCoreParts(t *topology.Topology) (parts []*part) {
	private := make([][]string, len(t.Cores))
	for _, c := range slices.Backward(t.Caches) {
		cpu, _ := t.CPU(c.CPUs.Min())
		size := ""
		if c.Size > 0 {
			size = text.Bytes(c.Size)
		}
		if c.Level < 3 && c.CPUs.Minus(t.Cores[cpu.Core].CPUs).IsEmpty() {
			private[cpu.Core] = slices.Insert(private[cpu.Core], 0, strings.TrimSpace(cacheName(c)+" "+size))
		} else {
			parts = append(parts, &part{name: cacheName(c), cpus: c.CPUs, detail: size})
		}
	}
	for i, core := range t.Cores {
		var details []string
		if cpu, _ := t.CPU(core.CPUs.Min()); len(t.Kinds) > 1 {
			details = append(details, t.Kinds[cpu.Kind].Name)
		}
		if threads := core.CPUs.Len(); threads > 1 {
			details = append(details, text.Plural(threads, "thread"))
		}
		detail := strings.Join(append(details, private[i]...), ", ")
		parts = append(parts, &part{name: "core", cpus: core.CPUs, detail: detail, cores: 1})
	}
	return parts
}

func cacheName(c topology.Cache) string {
	return fmt.Sprint("L", c.Level, map[topology.CacheType]string{topology.Data: "d", topology.Instruction: "i"}[c.Type])
}

// insert puts p under the smallest part that has all its CPUs.
func (parent *part) insert(p *part) {
	first := p.cpus.Min()
	for _, child := range parent.children {
		if child.cpus.Contains(first) && p.cpus.Minus(child.cpus).IsEmpty() {
			child.insert(p)
			return
		}
	}
	parent.children = append(parent.children, p)
}

// arrange orders the parts by CPU and, unless everyCore, joins cores that are alike.
func (parent *part) arrange(everyCore bool) {
	slices.SortStableFunc(parent.children, func(a, b *part) int {
		return cmp.Compare(uint(a.cpus.Min()), uint(b.cpus.Min())) // no CPUs is -1, and so comes last
	})
	var kept []*part
	for _, p := range parent.children {
		p.arrange(everyCore)
		i := slices.IndexFunc(kept, func(k *part) bool { return k.cores > 0 && k.detail == p.detail })
		if everyCore || p.cores == 0 || i < 0 {
			kept = append(kept, p)
			continue
		}
		kept[i].cores++
		kept[i].name, kept[i].cpus = text.Plural(kept[i].cores, "core"), kept[i].cpus.Union(p.cpus)
	}
	parent.children = kept
}

// shortList writes evenly spaced CPUs with a stride, as in "0-78:2", which many
// two-socket machines need to fit on a line. Every -cpus flag reads that form.
func shortList(cpus topology.Set) string {
	if ids := slices.Collect(cpus.All()); len(ids) > 4 && ids[1]-ids[0] > 1 {
		list := fmt.Sprintf("%d-%d:%d", ids[0], ids[len(ids)-1], ids[1]-ids[0])
		if same, _ := topology.ParseSet(list); same == cpus {
			return "CPUs " + list
		}
	}
	return List("CPU", cpus)
}

// lines returns the tree below parent, each line with its three cells.
func (parent *part) lines(indent string) (lines [][3]string) {
	for i, p := range parent.children {
		branch, below := "├─ ", "│  "
		if i == len(parent.children)-1 {
			branch, below = "└─ ", "   "
		}
		detail := p.detail
		if p.cores > 1 && detail != "" {
			detail = "each: " + detail
		}
		lines = append(lines, [3]string{indent + branch + p.name, shortList(p.cpus), detail})
		lines = append(lines, p.lines(indent+below)...)
	}
	return lines
}
