//go:build !linux

package pollio

import "io"

// wrap returns s, since only Linux lets a program make system calls by their numbers.
func wrap(s Stream) io.ReadWriter { return s }
