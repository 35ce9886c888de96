package plan

import (
	"cmp"
	_ "embed"
	"math"
	"slices"
	"strings"
	"text/template"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
	"github.com/hotline-go/hotline/topology"
)

//go:embed kubernetes.tmpl
var kubernetesText string

var kubernetesFiles = template.Must(template.New("").Funcs(template.FuncMap{"quote": yamlQuote}).Parse(kubernetesText))

// topologyManagerNodes is the most NUMA nodes that the kubelet accepts by default.
const topologyManagerNodes = 8

// A pod holds the figures of the Kubernetes templates. A pod cannot name its
// node or CPUs: the kubelet chooses them, for pods of the right shape.
type pod struct {
	Service
	Entrypoint   string
	NodeInArgs   bool
	Replicas     int
	CPUs         int
	MemoryMiB    int64
	WholeCores   bool
	OneNode      bool
	PolicyNote   bool
	Reserved     topology.Set // CPUs that the static policy insists on keeping for the system
	ReservedNode int
	ManyNodes    int // the number of nodes, if the kubelet must be told
}

func (p planner) kubernetes() ([]File, error) {
	pod := p.pod()
	files := []File{{Name: "kubelet.yaml"}, {Name: "deployment.yaml"}}
	for i, f := range files {
		var b strings.Builder
		if err := kubernetesFiles.ExecuteTemplate(&b, f.Name, pod); err != nil {
			return nil, err
		}
		files[i].Text = b.String()
	}
	return files, nil
}

func (p planner) pod() pod {
	t, first := p.machine, p.instances[0]
	pod := pod{
		Service: p.Service, Entrypoint: quoteAll(p.Command, yamlLiteral, ", "),
		NodeInArgs: slices.ContainsFunc(p.Command, func(arg string) bool { return strings.Contains(arg, "{node}") }),
		Replicas:   len(p.instances), CPUs: math.MaxInt, MemoryMiB: math.MaxInt64,
		OneNode:    first.Nodes.Len() == 1,
		PolicyNote: first.Policy != placement.Bind || first.Memory != first.Nodes,
		Reserved:   t.Cores[0].CPUs, ReservedNode: t.Limits.Nodes.Min(),
	}
	if len(t.Nodes) > topologyManagerNodes {
		pod.ManyNodes = len(t.Nodes)
	}
	if len(t.Cores) == 1 {
		pod.Reserved = topology.NewSet(t.Online.Min())
	}
	// The replicas are all alike, so the smallest instance sets their size.
	for _, in := range p.instances {
		pod.CPUs = min(pod.CPUs, max(in.CPUs.Minus(pod.Reserved).Len(), 1))
		var memory int64
		for id := range in.Memory.All() {
			node, _ := t.Node(id)
			memory += node.Memory
		}
		pod.MemoryMiB = min(pod.MemoryMiB, cmp.Or(memory>>20/2, 1024))
	}
	// The scheduler counts every pod's request against the CPUs that are not
	// reserved, so one is left for those that run on each machine.
	pod.CPUs = max(1, min(pod.CPUs, (t.Online.Minus(pod.Reserved).Len()-1)/pod.Replicas))
	threads := t.Cores[0].CPUs.Len()
	alike := !slices.ContainsFunc(t.Cores, func(c topology.Core) bool { return c.CPUs.Len() != threads })
	if pod.WholeCores = alike && threads > 1 && pod.CPUs >= threads; pod.WholeCores {
		pod.CPUs -= pod.CPUs % threads
	}
	return pod
}
