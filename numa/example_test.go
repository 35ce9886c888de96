package numa_test

import (
	"fmt"
	"log"

	"github.com/hotline-go/hotline/numa"
)

// Keep a table on one node, and work on it from that node's CPUs.
func Example() {
	_, node := numa.Current()
	table, err := numa.Alloc[uint64](1<<20, numa.Bind(node))
	if err != nil {
		log.Fatal(err)
	}
	err = numa.RunOnNode(node, func() {
		for i := range table.Slice() {
			table.Slice()[i] = uint64(i)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := table.Free(); err != nil {
		log.Fatal(err)
	}
}

func ExamplePolicy_String() {
	fmt.Println(numa.Policy{}, numa.Prefer(1), numa.Interleave(0, 1, 2, 5))
	// Output: default prefer:1 interleave:0-2,5
}
