package hooks

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/scrub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A backlog is the folder of the events that the bus has missed. The daemon adds to it while a hub is
// away, and a hook's own process while the daemon is silent.
//
// A file is named TIME.SORT, so that the names are in the order of the events. Only the latest event
// of a sort is kept: that leads to the same state, and an outage of any length leaves a few files
// for each conversation.
type backlog struct{ dir string }

func backlogOf(ws *workspace.Workspace) backlog {
	return backlog{dir: filepath.Join(ws.Dir(), "missed-hooks")}
}

// add keeps the event of a request that was made at a time. Its text is stored without credentials.
func (b backlog) add(req *coordv1.HookRequest, at time.Time) error {
	caller, err := withSession(req.GetCaller())
	if err != nil || req.GetEvent() == nil {
		return err
	}
	req = proto.CloneOf(req)
	req.MissedAt = at.UnixMilli()
	ev := req.GetEvent()
	ev.Channel = editors.Mute.String() // Nobody will print a reply.
	ev.Text = scrub.Text(ev.GetText())
	ev.Edits = nil
	data, err := proto.Marshal(req)
	if err != nil {
		return err
	}

	sort := fmt.Sprintf(".%s-%.16x-%t-%t", caller.GetSession(), ev.GetKind(), ev.GetSubagent(), ev.GetFailure() != nil)
	name := fmt.Sprintf("%019d%s", at.UnixNano(), sort)
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	err = renameio.WriteFile(filepath.Join(b.dir, name), data, 0o600, renameio.WithTempDir(filepath.Dir(b.dir)))
	if err != nil {
		return err
	}
	for _, other := range b.names() {
		if other < name && strings.HasSuffix(other, sort) {
			err = cmp.Or(err, b.remove(other))
		}
	}
	return err
}

// names lists the events, the oldest first. A folder that cannot be read has none.
func (b backlog) names() []string {
	entries, _ := os.ReadDir(b.dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// read returns nil for a file that is gone or damaged.
func (b backlog) read(name string) *coordv1.HookRequest {
	var req coordv1.HookRequest
	data, err := os.ReadFile(filepath.Join(b.dir, name))
	if err != nil || proto.Unmarshal(data, &req) != nil {
		return nil
	}
	return &req
}

func (b backlog) remove(name string) error { return os.RemoveAll(filepath.Join(b.dir, name)) }
