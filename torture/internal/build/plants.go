package build

import (
	"slices"

	"github.com/agentcoord/coord/torture/internal/check"
)

// A Plant is a fault put into coord, to show that the checker finds it.
type Plant struct {
	Edit

	// Breaks is the one guarantee that the checker must report.
	Breaks check.Guarantee
	// Fault describes the edit, for the report.
	Fault string
	// Hub is set if the fault shows only in a run with a hub.
	Hub bool
}

// Plants returns all plants. Each quotes a line of coord's source, and has to be updated
// when that line changes.
func Plants() []Plant { return slices.Concat(busPlants(), routePlants()) }

// busPlants returns a plant for each of the five guarantees of the bus.
func busPlants() []Plant {
	return []Plant{{
		Breaks: check.Durable,
		Fault:  "a write's key is not stored with its result",
		Edit: Edit{
			File: "internal/bus/identity/write.go",
			Old:  "return storeReply(tx, w.attempt, me.ID, w.result)",
			New:  "return nil",
		},
	}, {
		Breaks: check.Leased,
		Fault:  "the bridge confirms more mail than it writes out",
		Edit: Edit{
			File: "mcpbridge/tools_messages.go",
			Old:  `"messages": messages,`,
			New:  `"messages": messages[:min(len(messages), 3)],`,
		},
	}, {
		Breaks: check.Ordered,
		Fault:  "a read gives the newest message first",
		Edit: Edit{
			File: "mcpbridge/tools_messages.go",
			Old:  "messages[i] = messageFields(m)",
			New:  "messages[len(messages)-1-i] = messageFields(m)",
		},
	}, {
		Breaks: check.Exclusive,
		Fault:  "an exclusive reservation does not keep out a shared one",
		Edit: Edit{
			File: "internal/bus/reservations/reserve.go",
			Old:  "other.GetExclusive() || !req.GetShared()",
			New:  "!req.GetShared()",
		},
	}, {
		Breaks: check.Truthful,
		Fault:  "a refused decision reports success",
		Edit: Edit{
			File: "mcpbridge/tools_approvals.go",
			Old:  "return approvalFields(resp.GetApproval()), err",
			New:  "_ = err\nreturn approvalFields(resp.GetApproval()), nil",
		},
	}}
}

// routePlants returns a plant for each other way that mail can take: through a hook, a
// broken link, an unlinked machine, an import and the archive.
func routePlants() []Plant {
	return []Plant{{
		Breaks: check.Leased,
		Fault:  "the relay confirms a hook's long reply without printing it",
		Edit: Edit{
			File: "internal/delivery/hooks/relay.go",
			Old:  "len(output) > 0 {",
			New:  "len(output) > 0 && len(output) < 400 {",
		},
	}, {
		Breaks: check.Durable,
		Fault:  "a daemon repeats a send to the hub under a new key",
		Hub:    true,
		Edit: Edit{
			File: "internal/rpc/tunnel/client_conn.go",
			Old:  "request = rpc.WithTimeSpent(in, time.Since(began))",
			New: `request = rpc.WithTimeSpent(in, time.Since(began))
				if send, ok := request.(*coordv1.SendRequest); ok {
					send = proto.CloneOf(send)
					send.Caller.Key += "-again"
					request = send
				}`,
		},
	}, {
		Breaks: check.Leased,
		Fault:  "a link forgets what was read of the mail that it brings",
		Hub:    true,
		Edit: Edit{
			File: "internal/bus/merge/messages_new.go",
			Old:  "if theirs.hasRead(id, m) {",
			New:  "if theirs.hasRead(id, m) && !p.Linking {",
		},
	}, {
		Breaks: check.Whole,
		Fault:  "an import stores only one new message of each inbox",
		Edit: Edit{
			File: "internal/bus/merge/messages_new.go",
			Old:  "splitForSteps(diff.missing,",
			New:  "splitForSteps(diff.missing[:1],",
		},
	}, {
		Breaks: check.Whole,
		Fault:  "a prune takes fewer messages than it counts",
		Edit: Edit{
			File: "internal/bus/messaging/archive_prune.go",
			Old:  "ArchiveStep{Stream: stream, Seqs: seqs}",
			New:  "ArchiveStep{Stream: stream, Seqs: seqs[1:]}",
		},
	}}
}
