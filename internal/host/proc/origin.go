package proc

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Origin returns the part of a caller's origin that never changes: the host, the login
// and the Codex thread. The caller is a process of this user, whose environment getenv reads.
func Origin(getenv func(string) string) *coordv1.Origin {
	host, _ := os.Hostname() // Left empty, it means this machine all the same.
	return &coordv1.Origin{
		Host:   host,
		Login:  loginName(getenv),
		Thread: getenv("CODEX_THREAD_ID"),
	}
}

// loginName asks the system first, since not all editors pass USER on.
func loginName(getenv func(string) string) string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return strings.ToValidUTF8(u.Username, "")
	}
	return cmp.Or(getenv("USER"), getenv("LOGNAME"), "user-"+strconv.Itoa(os.Getuid()))
}

// EditorOf returns the process that has run a hook with that origin, or nil.
func EditorOf(origin *coordv1.Origin) *coordv1.Process {
	if lineage := origin.GetLineage(); len(lineage) > 0 {
		return lineage[len(lineage)-1]
	}
	return nil
}
