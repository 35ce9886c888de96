// This program has as little of the runtime as the linker ever keeps.
package main

func main() {}
