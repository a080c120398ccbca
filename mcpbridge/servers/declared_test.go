package servers

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

func entryOf(name, command string) mcpconfig.Entry {
	return mcpconfig.Entry{Name: name, Spec: mcpconfig.Spec{Transport: mcpconfig.Stdio, Command: command}}
}

func configOf(source string, entries ...mcpconfig.Entry) snapshot.Config {
	return snapshot.Config{Source: source, Config: &mcpconfig.Config{Entries: entries}}
}

func TestEachDistinctEntryIsOneServer(t *testing.T) {
	off := entryOf("off", "x")
	off.Disabled = true
	offInOne := entryOf("db", "db")
	offInOne.Disabled = true
	broken := entryOf("broken", "")
	broken.Err = errors.New("it has no command")

	c := &checkout{servers: declaredServers("/repo", []snapshot.Config{
		configOf("a.json", offInOne, entryOf("web", "one"), off, broken),
		configOf("b.json", entryOf("db", "db"), entryOf("web", "two")),
	})}
	var got []string
	for _, s := range c.servers {
		got = append(got, strings.TrimSpace(s.name+" "+strings.Join(s.sources, ",")+" "+s.blockedAs))
	}
	want := []string{
		"broken a.json invalid",
		"db a.json,b.json",
		"off a.json disabled",
		"web@a.json a.json",
		"web@b.json b.json",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	if _, err := c.findServer("web"); err == nil || !strings.Contains(err.Error(), `["web@a.json" "web@b.json"]`) {
		t.Errorf("a name that two servers have gave %v", err)
	}
	if _, err := c.serversToTrust([]string{"off"}, false); err == nil || !strings.Contains(err.Error(), "disabled") {
		t.Errorf("trust in a disabled server gave %v", err)
	}
	if all, err := c.serversToTrust(nil, true); len(all) != 3 {
		t.Errorf("trust in all covers %d servers: %v", len(all), err)
	}
}

func TestOnlyAServerWhoseEntryChangedIsReplaced(t *testing.T) {
	c := &checkout{}
	c.replaceServers(declaredServers("/repo", []snapshot.Config{
		configOf("a.json", entryOf("db", "db"), entryOf("web", "one")),
	}))
	db := c.servers[0]
	web := c.servers[1]

	c.replaceServers(declaredServers("/repo", []snapshot.Config{
		configOf("b.json", entryOf("db", "db"), entryOf("web", "two")),
	}))
	if c.servers[0] != db || db.retired || db.sources[0] != "b.json" {
		t.Errorf("the server that only moved to another config is %+v", c.servers[0])
	}
	if c.servers[1] == web || !web.retired {
		t.Error("the server whose command changed goes on")
	}
}

func TestOnlyAConfigAtTheRootSwitchesOffTheUsersEntry(t *testing.T) {
	off := entryOf("db", "db")
	off.Disabled = true
	for source, want := range map[string]bool{".mcp.json": true, ".codex/config.toml": true, "api/.codex/config.toml": false} {
		project := configOf(source, off)
		project.Scope = snapshot.Workspace
		project.Aside = strings.HasPrefix(source, "api/")
		s := declaredServers("/repo", []snapshot.Config{project, configOf("~/config", entryOf("db", "db"))})[0]
		if s.isBlocked() != want {
			t.Errorf("with %s the server is %q", source, s.blockedAs)
		}
	}
}

func TestAConfigThatIsAsideRenamesNoOtherServer(t *testing.T) {
	plugin := configOf("plugin.json", entryOf("web", "two"))
	plugin.Aside = true
	servers := declaredServers("/repo", []snapshot.Config{configOf("a.json", entryOf("web", "one")), plugin})
	if got := servers[0].name + " " + servers[1].name; got != "web web@plugin.json" {
		t.Errorf("got %q", got)
	}
}
