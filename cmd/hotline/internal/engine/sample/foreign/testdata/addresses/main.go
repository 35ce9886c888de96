// Addresses prints those of a function and a variable, and waits for the end of its input.
package main

import (
	"fmt"
	"io"
	"os"
)

var data int

func main() {
	fmt.Printf("%p %p\n", main, &data)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
