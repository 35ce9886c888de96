// Command hotline finds, explains, fixes and verifies why a Go program stops
// scaling across cores. Run "hotline help" for the commands.
package main

import (
	"os"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/keeper"
	"github.com/hotline-go/hotline/cmd/hotline/internal/cli"
)

func main() {
	if cli.OwnsChildren(os.Args[1:]) {
		keeper.Enter()
	}
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
