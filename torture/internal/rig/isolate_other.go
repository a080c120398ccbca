//go:build !linux

package rig

import (
	"context"
	"errors"
	"os/exec"
)

// Isolated fails, since only Linux has namespaces.
func Isolated(context.Context, ...string) (*exec.Cmd, error) { return nil, errors.New(Needs) }

func furnish() error { return errors.ErrUnsupported }

func mountMemory(string, uint64, bool) error { return errors.ErrUnsupported }
