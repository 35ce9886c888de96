// Spin keeps a thread busy until it is killed.
package main

func main() {
	for {
	}
}
