package topology_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/hotline-go/hotline/topology"
)

func ExampleDiscover() {
	t, err := topology.Discover()
	if err != nil {
		log.Fatal(err)
	}
	for _, node := range t.Nodes {
		fmt.Println("node", node.ID, "lets us use CPUs", node.CPUs.Intersect(t.Limits.CPUs))
	}
}

func ExampleWatch() {
	for t, err := range topology.Watch(context.Background(), topology.Dir("/"), time.Second) {
		if err != nil {
			log.Print(err)
			continue
		}
		fmt.Println("size the pool for", t.Limits.Parallelism(), "workers")
	}
}

func ExampleParseSet() {
	s, _ := topology.ParseSet("8,0-3,4")
	fmt.Println(s, s.Len(), s.Minus(topology.NewSet(2)))
	// Output: 0-4,8 6 0-1,3-4,8
}
