// Command coord lets coding agents share a repository.
package main

import (
	"os"

	"github.com/agentcoord/coord/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
