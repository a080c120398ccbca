package incidents_test

import (
	"strings"
	"testing"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func rowOfAda(t *testing.T, b *Bus) *coordv1.Agent {
	return Must(b.Agents.GetAgent(t.Context(), &coordv1.GetAgentRequest{Caller: As("ada")})).GetAgent()
}

func report(t *testing.T, b *Bus, trouble *coordv1.Trouble) error {
	req := &coordv1.ReportTroubleRequest{Caller: &coordv1.Caller{AgentId: rowOfAda(t, b).GetId()}, Trouble: trouble}
	_, err := coordv1.NewDRPCIncidentServiceClient(b).ReportTrouble(t.Context(), req)
	return err
}

func TestATroubleMakesTheStateTrueUntilItIsOver(t *testing.T) {
	Each(t, func(t *testing.T, b *Bus) {
		b.Join("ada", "")
		states := map[string]string{"waiting": "waiting", "exited": "gone", "stopped": "gone", "failed": "gone", "budget": "idle"}
		for kind, state := range states {
			Equal(t, report(t, b, &coordv1.Trouble{Kind: kind, Text: "why"}), nil)
			Equal(t, rowOfAda(t, b).GetState(), state)
			Equal(t, rowOfAda(t, b).GetTrouble().GetKind(), kind)
		}
		Equal(t, report(t, b, nil), nil)
		Equal(t, rowOfAda(t, b).GetState(), "idle")
		Equal(t, rowOfAda(t, b).GetTrouble(), nil)
		Fails(t, report(t, b, &coordv1.Trouble{Kind: "sad"}), errcode.Invalid, "not one of waiting")
	})
}

func TestATroubleKeepsItsStartAndItsTextStaysOneShortLine(t *testing.T) {
	Each(t, func(t *testing.T, b *Bus) {
		b.Join("ada", "")
		Equal(t, report(t, b, &coordv1.Trouble{Kind: "held", Text: "first"}), nil)
		since := rowOfAda(t, b).GetTrouble().GetSince()
		Equal(t, report(t, b, &coordv1.Trouble{Kind: "held", Text: strings.Repeat("line\n", 1000)}), nil)

		got := rowOfAda(t, b).GetTrouble()
		if got.GetSince() != since || len(got.GetText()) > 400 || !strings.HasPrefix(got.GetText(), "line line") {
			t.Errorf("got %v, want a short line since %d", got, since)
		}
	})
}

func TestATroubleDoesNotPassToTheNextHolderOfAName(t *testing.T) {
	Each(t, func(t *testing.T, b *Bus) {
		ada := b.Join("ada", "")
		Equal(t, report(t, b, &coordv1.Trouble{Kind: "failed"}), nil)
		Must(b.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: ada}))
		b.Join("ada", "")
		Equal(t, rowOfAda(t, b).GetState(), "idle")

		Equal(t, report(t, b, &coordv1.Trouble{Kind: "failed"}), nil)
		editor := &coordv1.Caller{Session: "s", Name: "ada"}
		defer b.Attach(editor)()
		Must(b.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: editor}))
		Equal(t, rowOfAda(t, b).GetState(), "idle")
	})
}
