package topology

import (
	"strconv"
	"strings"
)

const nodeDir = "sys/devices/system/node"

// onlineNodes is empty where the kernel was built without NUMA.
func (r *reader) onlineNodes() Set {
	if online, ok := r.list(nodeDir + "/online"); ok {
		return r.atMost(maxNodes, nodeDir+"/online", online)
	}
	return r.numbered(nodeDir, "node")
}

func (r *reader) nodes(cpus Set) (nodes []Node, offline Set) {
	online := r.onlineNodes()
	if online.IsEmpty() {
		memory, _ := r.memory("proc/meminfo")
		return []Node{{CPUs: cpus, HasMemory: true, Memory: memory, Distances: map[int]int{0: 10}}}, Set{}
	}
	possible, _ := r.list(nodeDir + "/possible")
	withMemory, listed := r.list(nodeDir + "/has_memory")
	for id := range online.All() {
		dir := nodeDir + "/node" + strconv.Itoa(id) + "/"
		own, _ := r.listOrMask(dir+"cpulist", dir+"cpumap")
		memory, measured := r.memory(dir + "meminfo")
		n := Node{ID: id, CPUs: own.Intersect(cpus), Memory: memory, HasMemory: memory > 0 || !measured}
		if listed {
			n.HasMemory = withMemory.Contains(id)
		}
		n.Distances = r.distances(dir+"distance", online, possible)
		nodes = append(nodes, n)
	}
	return nodes, possible.Minus(online)
}

// memory returns the total of a meminfo file in bytes.
func (r *reader) memory(name string) (int64, bool) {
	text, _ := r.text(name)
	_, rest, _ := strings.Cut(text, "MemTotal:")
	digits, _, ok := strings.Cut(rest, "kB")
	if !ok {
		return 0, false
	}
	kib, err := parseNumber(strings.TrimSpace(digits))
	if err != nil {
		r.fail(name, err)
	}
	return kib << 10, true
}

// distances reads a node's row of the distance table. Its columns have no
// labels: they are the online nodes or, failing that, the possible ones.
func (r *reader) distances(name string, online, possible Set) map[int]int {
	text, _ := r.text(name)
	row := strings.Fields(text)
	columns := online
	if len(row) != online.Len() {
		columns = possible
	}
	if len(row) == 0 || len(row) != columns.Len() {
		return nil
	}
	distances := map[int]int{}
	for id := range columns.All() {
		d, err := parseNumber(row[0])
		if err != nil {
			r.fail(name, err)
		}
		if row = row[1:]; online.Contains(id) {
			distances[id] = int(d)
		}
	}
	return distances
}
