package pool_test

import (
	"bytes"
	"fmt"

	"github.com/hotline-go/hotline/pool"
)

func ExamplePool() {
	p := pool.New[bytes.Buffer](pool.OnReuse((*bytes.Buffer).Reset), pool.MaxObjects(1000))
	for _, name := range []string{"north", "south"} {
		b := p.Get()
		b.WriteString("hello, " + name)
		fmt.Println(b)
		p.Put(b)
	}
	fmt.Println(p.Stats().Puts, "puts")
	// Output:
	// hello, north
	// hello, south
	// 2 puts
}

func ExampleBuffers() {
	buffers := pool.NewBuffers(pool.MaxBytes(16 << 20))
	buf := buffers.Get(1500)
	defer buffers.Put(buf)
	fmt.Println(len(buf), cap(buf))
	// Output: 1500 2048
}
