package proc

import (
	"bytes"
	"slices"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// wrappers are programs that only run a command for another.
const wrappers = "sh bash dash zsh ksh ash fish nu pwsh busybox env timeout nice nohup setsid stdbuf time"

// UpToStarter returns the ancestors of pid up to the program that wanted it run:
// the first that is no shell or other wrapper.
func UpToStarter(pid int) []*coordv1.Process {
	return lineageWhile(pid, func(p *coordv1.Process) bool { return slices.Contains(strings.Fields(wrappers), p.GetName()) })
}

// HasArgument reports whether p was started with word among its arguments.
func HasArgument(p *coordv1.Process, word string) bool {
	return bytes.Contains(arguments(int(p.GetPid())), []byte("\x00"+word+"\x00"))
}
