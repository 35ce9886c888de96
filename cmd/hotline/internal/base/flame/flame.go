// Package flame makes flame graphs for a page: it turns stacks into a tree of
// bounded size, and supplies the script that draws, zooms and searches it.
package flame

import (
	"cmp"
	"container/heap"
	_ "embed"
	"maps"
	"slices"
)

var (
	// Script draws every element of class "flame" on the page.
	//go:embed flame.js
	Script string
	// Style goes with Script.
	//go:embed flame.css
	Style string
	// Template defines "flame", which makes such an element from a [*Graph].
	//go:embed flame.html
	Template string
)

// A Label is what a box shows.
type Label struct {
	Text  string `json:"t"`
	Color string `json:"c"`           // a colour of the page's style
	Solid bool   `json:"s,omitempty"` // it stands out from the other boxes
}

// A Stack is a weight on a path of labels, outermost first.
type Stack struct {
	Labels []int32
	Weight int64
}

// A Graph is a tree in the form that Script reads.
type Graph struct {
	Unit   string  `json:"unit"` // "us", or what is counted
	Labels []Label `json:"labels"`
	// Boxes holds a label, a depth and a weight for each box, parents first.
	// The first is the root.
	Boxes []int64 `json:"boxes"`
	// Cut is the greatest weight that was merged into its parent for lack of room.
	Cut int64 `json:"cut"`
}

// What a box and a label take in JSON, beside the label's text, at most.
const (
	boxBytes   = 20
	labelBytes = 36
)

type box struct {
	label    int32
	depth    int
	weight   int64
	stacks   []Stack // those that pass through it, until it is opened
	children []*box
	kept     bool
}

// New returns the graph of stacks, or nil if they weigh nothing. It keeps the
// heaviest boxes that fit in about size bytes of JSON. The rest are never built,
// so a million distinct frames cost little more than a thousand.
func New(stacks []Stack, labels []Label, unit string, size int) *Graph {
	root := &box{label: -1, stacks: stacks}
	for _, s := range stacks {
		root.weight += s.Weight
	}
	if root.weight <= 0 {
		return nil
	}
	g := &Graph{Unit: unit, Labels: []Label{{Text: "all", Color: "muted"}}}
	index := map[int32]int64{-1: 0}
	for frontier := (&byWeight{root}); frontier.Len() > 0; {
		b := heap.Pop(frontier).(*box)
		if size < 0 && b != root {
			g.Cut = b.weight
			break
		}
		if _, ok := index[b.label]; !ok {
			index[b.label], g.Labels = int64(len(g.Labels)), append(g.Labels, labels[b.label])
			size -= labelBytes + len(labels[b.label].Text)
		}
		size -= boxBytes
		b.open(labels)
		for _, child := range b.children {
			heap.Push(frontier, child)
		}
	}
	g.flatten(root, index)
	return g
}

// open keeps b, and divides its stacks among its children.
func (b *box) open(labels []Label) {
	children := map[int32]*box{}
	for _, s := range b.stacks {
		if b.depth < len(s.Labels) && s.Weight > 0 {
			label := s.Labels[b.depth]
			child := children[label]
			if child == nil {
				child = &box{label: label, depth: b.depth + 1}
				children[label] = child
			}
			child.weight, child.stacks = child.weight+s.Weight, append(child.stacks, s)
		}
	}
	b.kept, b.stacks = true, nil
	b.children = slices.SortedFunc(maps.Values(children), func(x, y *box) int {
		return cmp.Or(cmp.Compare(y.weight, x.weight), cmp.Compare(labels[x.label].Text, labels[y.label].Text), cmp.Compare(x.label, y.label))
	})
}

func (g *Graph) flatten(b *box, index map[int32]int64) {
	g.Boxes = append(g.Boxes, index[b.label], int64(b.depth), b.weight)
	for _, child := range b.children {
		if child.kept {
			g.flatten(child, index)
		}
	}
}

// byWeight is a heap with the heaviest box on top and, of equals, the shallowest.
type byWeight []*box

func (h byWeight) Len() int      { return len(h) }
func (h byWeight) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byWeight) Push(b any)   { *h = append(*h, b.(*box)) }

func (h byWeight) Less(i, j int) bool {
	return h[i].weight > h[j].weight || h[i].weight == h[j].weight && h[i].depth < h[j].depth
}

func (h *byWeight) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
