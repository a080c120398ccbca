// Strays runs a command, and fails if a process that the command started outlives it.
// It names each such process and kills it.
//
//	strays [-grace DURATION] COMMAND [ARGUMENT...]
//
// It adopts the command's orphans, so it finds a daemon that has left its session and
// cleared its environment, and it can signal nothing but its own children. Only Linux
// allows that. Elsewhere it just runs the command.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"
)

func main() {
	grace := flag.Duration("grace", 20*time.Second, "how long a process may take to end after the command")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: strays [-grace DURATION] COMMAND [ARGUMENT...]")
		os.Exit(2)
	}

	status, err := run(flag.Args(), *grace)
	if err != nil {
		fmt.Fprintln(os.Stderr, "strays:", err)
		status = max(status, 1)
	}
	os.Exit(status)
}
