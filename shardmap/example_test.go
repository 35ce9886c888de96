package shardmap_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hotline-go/hotline/shardmap"
)

func Example() {
	prices := shardmap.New[string, int]()
	prices.Store("tea", 3)
	prices.Store("cake", 5)
	fmt.Println(prices.Load("tea"))
	fmt.Println(prices.Len(), slices.Sorted(prices.Keys()))
	// Output:
	// 3 true
	// 2 [cake tea]
}

func ExampleMap_Compute() {
	var counts shardmap.Map[string, int]
	var wg sync.WaitGroup
	for word := range strings.FieldsSeq("to be or not to be") {
		wg.Go(func() {
			counts.Compute(word, func(n int, _ bool) (int, shardmap.Op) { return n + 1, shardmap.Update })
		})
	}
	wg.Wait()
	fmt.Println(counts.Load("be"))
	// Output: 2 true
}

func ExampleMap_LoadOrCompute() {
	var cache shardmap.Map[string, string]
	for range 2 {
		fmt.Println(cache.LoadOrCompute("go", func() string { return strings.ToUpper("go") }))
	}
	// Output:
	// GO false
	// GO true
}

func ExampleReplicated() {
	routes := shardmap.NewReplicated[uint32, uint16]()
	routes.Store(0x0a000001, 8080)       // goes to every node
	fmt.Println(routes.Load(0x0a000001)) // comes from this one
	// Output: 8080 true
}
