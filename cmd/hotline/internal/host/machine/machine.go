// Package machine presents a topology to people and to scripts.
package machine

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/topology"
)

// Open reads the snapshot in the directory root, or this machine if root is "".
// It returns the file system too, for watching.
func Open(root string) (*topology.Topology, fs.FS, error) {
	if root == "" {
		t, err := topology.Discover()
		return t, topology.Dir("/"), err
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, nil, fmt.Errorf("no snapshot: %w", err)
	}
	if !info.IsDir() {
		return nil, nil, fmt.Errorf("%s is not a directory; unpack the snapshot, and name the directory that holds sys and proc", root)
	}
	fsys := topology.Dir(root)
	t, err := topology.Read(fsys)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", root, err)
	}
	return t, fsys, nil
}

// WriteJSON writes t's counts, and beside them all its detail, as one line if compact.
func WriteJSON(w io.Writer, t *topology.Topology, compact bool) error {
	document := struct {
		Schema   int                `json:"schema"`
		Packages int                `json:"packages"`
		Nodes    int                `json:"numa_nodes"`
		L3Caches int                `json:"l3_caches"`
		Cores    int                `json:"cores"`
		PUs      int                `json:"pus"`
		Kinds    int                `json:"core_kinds"`
		Line     int                `json:"line_bytes"`
		Detail   *topology.Topology `json:"detail"`
	}{1, len(t.Packages), len(t.Nodes), len(t.CachesAt(3)), len(t.Cores), len(t.CPUs), len(t.Kinds), t.LineSize(), t}
	if compact {
		return json.NewEncoder(w).Encode(document)
	}
	return text.JSON(w, document)
}

// Summary counts t's parts in one line.
func Summary(t *topology.Topology) string {
	return fmt.Sprintf("%s, %s, %s, %s, %s", text.Plural(len(t.Packages), "package"), text.Plural(len(t.Nodes), "NUMA node"),
		text.Plural(len(t.CachesAt(3)), "L3 cache"), text.Plural(len(t.Cores), "core"), text.Plural(len(t.CPUs), "CPU"))
}

// List returns "CPU 3", "CPUs 0-3" or "no CPUs".
func List(noun string, s topology.Set) string {
	switch s.Len() {
	case 0:
		return "no " + noun + "s"
	case 1:
		return noun + " " + s.String()
	}
	return noun + "s " + s.String()
}
