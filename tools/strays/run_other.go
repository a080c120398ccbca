//go:build !linux

package main

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

// run replaces this process with the command.
func run(argv []string, _ time.Duration) (status int, _ error) {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return 0, err
	}
	return 0, syscall.Exec(program, argv, os.Environ())
}
