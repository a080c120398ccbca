package roster_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// who lists the roster as "name:state" words.
func who(t *testing.T, b *bustest.Bus) string {
	t.Helper()
	var words []string
	for _, a := range bustest.Must(b.Agents.ListAgents(t.Context(), &coordv1.ListAgentsRequest{})).GetAgents() {
		words = append(words, a.GetName()+":"+a.GetState())
	}
	return strings.Join(words, " ")
}

func session(id, name string) *coordv1.Caller { return &coordv1.Caller{Session: id, Name: name} }

func join(t *testing.T, b *bustest.Bus, c *coordv1.Caller) error {
	t.Helper()
	_, err := b.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: c, Exclusive: true})
	return err
}

func TestPresence(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := bustest.Start(t, storetest.SQLite(t))
		b.Attach(session("never acts", ""))
		b.Attach(session("1", ""))
		kill := b.Attach(session("2", ""))
		bustest.Must(0, join(t, b, session("1", "quiet")))
		bustest.Must(0, join(t, b, session("2", "killed")))
		shell := b.Join("shell", "")
		kill()
		bustest.Equal(t, who(t, b), "killed:gone quiet:idle shell:idle")

		b.Send(shell, "killed", "while away")
		time.Sleep(6 * time.Minute)
		bustest.Equal(t, who(t, b), "killed:gone quiet:idle shell:gone")
		time.Sleep(24 * time.Hour)
		peeked := bustest.Must(b.Agents.ListAgents(t.Context(), &coordv1.ListAgentsRequest{Peek: true}))
		bustest.Equal(t, len(peeked.GetAgents()), 1)
		bustest.Equal(t, len(peeked.GetEvicted()), 0)
		bustest.Equal(t, fmt.Sprint(bustest.Must(b.Agents.ListAgents(t.Context(), &coordv1.ListAgentsRequest{})).GetEvicted()), "[killed shell]")
		_, err := b.Agents.Heartbeat(t.Context(), &coordv1.HeartbeatRequest{Caller: shell})
		bustest.Fails(t, err, errcode.NotFound, "agent 'shell' not registered")

		bustest.Must(0, join(t, b, session("3", "Killed")))
		bustest.Equal(t, b.Mail(session("3", "")), "while away")
	})
}

func TestSessionOutlivesTheServer(t *testing.T) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		b.Attach(session("1", ""))
		bustest.Must(0, join(t, b, session("1", "ann")))
		b.Stop()
		b = bustest.Start(t, b.Store)
		bustest.Equal(t, who(t, b), "ann:gone")
		b.Attach(session("1", ""))
		bustest.Equal(t, who(t, b), "ann:idle")
		bustest.Fails(t, join(t, b, session("1", "bob")), errcode.Unauthenticated, "identity bound to 'ann'; rejected attempt to act as 'bob'")
	})
}

func TestLiveNameIsNotTakenUnasked(t *testing.T) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		b.Attach(session("1", ""))
		bustest.Must(0, join(t, b, session("1", "ann")))
		bustest.Must(0, join(t, b, session("1", "ann")))
		bustest.Fails(t, join(t, b, session("2", "ANN")), errcode.Exists, "join as 'ann-2'")
		bustest.Must(0, join(t, b, session("2", "ann-2")))
		bustest.Must(0, join(t, b, &coordv1.Caller{Session: "3", Bound: "ann", Name: "ann"}))
		bustest.Fails(t, join(t, b, &coordv1.Caller{Session: "2", Bound: "ann"}), errcode.Unauthenticated, "identity bound to 'ann-2'")
	})
}

func TestClaimedNameReplacesTheAutomaticOne(t *testing.T) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		peer := b.Join("peer", "")
		b.Join("returning", "")
		for _, name := range []string{"fresh", "returning"} {
			b.Send(peer, name, "queued")
			b.Send(session(name, ""), "#"+name, "own post")
			auto := bustest.Must(b.Agents.WhoAmI(t.Context(), &coordv1.WhoAmIRequest{Caller: session(name, "")})).GetName()
			b.Send(peer, auto, "to the automatic name")
			bustest.Must(0, join(t, b, session(name, name)))
			b.Send(peer, auto, "forwarded")
			bustest.Equal(t, b.Mail(session(name, "")), "queued|to the automatic name|forwarded")
			bustest.Equal(t, b.Read(&coordv1.ReadRequest{Caller: session(name, ""), Room: name}).GetTotalNew(), 0)
		}
		bustest.Equal(t, who(t, b), "fresh:idle peer:idle returning:idle")
	})
}

func TestRename(t *testing.T) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		peer := b.Join("peer", "")
		rename := func(c *coordv1.Caller, name string) error {
			_, err := b.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: c, NewName: name})
			return err
		}
		bustest.Fails(t, rename(bustest.As("x"), "x"), errcode.Refused, "new id is identical to the current id")
		bustest.Fails(t, rename(bustest.As("x"), "peer"), errcode.NotFound, "agent 'x' not registered")
		bustest.Must(0, join(t, b, session("1", "writer")))
		bustest.Fails(t, rename(session("1", ""), "Peer"), errcode.Exists, "agent 'Peer' already exists")

		b.Send(peer, "writer", "1")
		b.Send(peer, "scribe", "2")
		retried := &coordv1.Caller{Session: "1", Name: "writer", Key: "k"}
		bustest.Must(0, rename(retried, "scribe"))
		bustest.Must(0, rename(retried, "scribe"))
		b.Send(peer, "writer", "3")
		bustest.Equal(t, b.Mail(session("1", "scribe")), "1|2|3")
		bustest.Equal(t, b.Mail(peer), "is now known as scribe (was writer)")

		successor := b.Join("writer", "")
		b.Send(peer, "writer", "4")
		bustest.Equal(t, bustest.Texts(b.Read(&coordv1.ReadRequest{Caller: successor, Source: "inbox"})), "4")
	})
}

func TestShellFindsItsEditor(t *testing.T) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		editor := &coordv1.Process{Pid: 7, Started: 100}
		shell := func(name string, parent *coordv1.Process) string {
			origin := &coordv1.Origin{Login: "pat", Lineage: []*coordv1.Process{{Pid: 9}, parent}}
			me := bustest.Must(b.Agents.WhoAmI(t.Context(), &coordv1.WhoAmIRequest{Caller: &coordv1.Caller{Name: name, Origin: origin}}))
			return fmt.Sprint(me.GetName(), " person=", me.GetPerson())
		}
		start := func(name string) (kill func()) {
			c := &coordv1.Caller{Session: name, Name: name, Origin: &coordv1.Origin{Lineage: []*coordv1.Process{editor}}}
			defer func() { bustest.Must(0, join(t, b, c)) }()
			return b.Attach(c)
		}

		start("ann")
		bustest.Equal(t, shell("", editor), "ann person=false")
		bustest.Equal(t, shell("pat", editor), "pat person=false")
		bustest.Equal(t, shell("", &coordv1.Process{Pid: 7, Started: 200}), "pat person=true")

		kill := start("bob")
		bustest.Equal(t, shell("", editor), "pat person=false")
		kill()

		b.Stop() // until its bridge is back, the editor is still no person
		b = bustest.Start(t, b.Store)
		bustest.Equal(t, shell("", editor), "ann person=false")

		b.Send(bustest.Person("pat"), "ann", "hello")
		bustest.Fails(t, join(t, b, session("x", "pat")), errcode.Unauthenticated, "a person's name")
	})
}
