package upstream

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

func commandTarget(t *testing.T, command string, args ...string) Target {
	t.Helper()
	return Target{Root: "/work/my repo", Spec: mcpconfig.Spec{
		Transport: mcpconfig.Stdio,
		Command:   command,
		Args:      args,
		Cwd:       t.TempDir(),
		Env:       map[string]string{"PATH": "/usr/bin:/bin"},
	}}
}

// dialScript starts a server in shell that prints a banner, shakes hands, and goes on
// with script. There, `send MEMBERS` writes a message.
func dialScript(t *testing.T, script string) *Conn {
	t.Helper()
	const opening = `send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
		echo Welcome
		read -r _; send '"id":1,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}'
		read -r _
	`
	c, err := Dial(t.Context(), commandTarget(t, "sh", "-c", opening+script))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestWhyAProcessDoesNotStart(t *testing.T) {
	noFolder := commandTarget(t, "sh")
	noFolder.Cwd = filepath.Join(noFolder.Cwd, "gone")
	refused := commandTarget(t, "cat")
	refused.Started = func(int) error { return errors.New("it cannot be tracked") }

	for want, target := range map[string]Target{
		"does not exist":                      noFolder,
		"it cannot be tracked":                refused,
		"install it, or give its full path":   commandTarget(t, "no-such-server"),
		`its arguments belong in "args"`:      commandTarget(t, "sh server.sh"),
		"cannot run":                          commandTarget(t, "./server"),
		"it ended with exit status 3: no key": commandTarget(t, "sh", "-c", "echo no key >&2; exit 3"),
	} {
		if _, err := Dial(t.Context(), target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestToolsComeFromEveryPageAsTheyWereSent(t *testing.T) {
	c := dialScript(t, `
		read -r _; send '"id":2,"result":{"tools":[{"name":"a","x":1.0}],"nextCursor":"more"}'
		read -r request; case $request in *more*) send '"id":3,"result":{"tools":[{"name":"b"}]}';; esac
	`)
	tools, _, err := c.Tools(t.Context())
	if got, _ := json.Marshal(tools); string(got) != `[{"name":"a","x":1.0},{"name":"b"}]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAServerMayAskForItsRootButNotForAModel(t *testing.T) {
	c := dialScript(t, `
		read -r _
		send '"method":"notifications/progress","params":{"progressToken":2,"progress":1}'
		send '"id":"a","method":"roots/list"'; read -r roots
		send '"id":"b","method":"sampling/createMessage"'; read -r sample
		send "\"id\":2,\"result\":[$roots,$sample]"
	`)
	var progress string
	result, err := c.Call(t.Context(), "t", "{}", json.RawMessage("{}"), func(params json.RawMessage) {
		progress += string(params)
	})
	for _, want := range []string{`"uri":"file:///work/my%20repo"`, "cannot pass sampling/createMessage"} {
		if !strings.Contains(string(result), want) {
			t.Errorf("got %s, %v; want %s in it", result, err, want)
		}
	}
	if !strings.Contains(progress, `"progress":1`) {
		t.Errorf("the progress was %q", progress)
	}
}
