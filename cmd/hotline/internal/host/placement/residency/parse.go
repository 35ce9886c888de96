package residency

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// A mapping is one line of numa_maps.
type mapping struct {
	policy    string
	anonymous bool
	bytes     map[int]int64 // by node
}

// parseMapping reads a line such as
//
//	c000000000 bind:0 anon=3 dirty=3 N0=1 N1=2 kernelpagesize_kB=4
func parseMapping(line string) (mapping, error) {
	fields := strings.Fields(line)
	if len(fields) < 2 {
		return mapping{}, nil
	}
	m := mapping{policy: fields[1], anonymous: true, bytes: map[int]int64{}}
	fields = fields[2:]
	if len(fields) > 0 && (m.policy == "weighted" || strings.HasPrefix(fields[0], "(many)")) {
		m.policy, fields = m.policy+" "+fields[0], fields[1:] // two policies have a space in their names
	}
	pageSize := int64(os.Getpagesize())
	var pages, private int64
	for _, f := range fields {
		key, value, _ := strings.Cut(f, "=")
		n, err := strconv.ParseUint(value, 10, 40)
		node, notNode := strconv.ParseUint(strings.TrimPrefix(key, "N"), 10, 16)
		switch {
		case key == "file":
			m.anonymous = false
			continue
		case key == "anon":
			private = int64(n)
		case key == "kernelpagesize_kB":
			pageSize = int64(n) << 10
		case notNode == nil:
			m.bytes[int(node)] = int64(n)
			pages += int64(n)
		default:
			continue
		}
		if err != nil {
			return mapping{}, fmt.Errorf("%.40q does not hold a count", f)
		}
	}
	// A file's pages that have been written, such as a program's data, are its own.
	m.anonymous = m.anonymous || private*2 > pages
	for node := range m.bytes {
		m.bytes[node] *= pageSize
	}
	return m, nil
}
