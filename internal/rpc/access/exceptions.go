package access

import (
	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These actions are stricter than the row of their RPC. Whether a request amounts
// to one depends on what is stored, so its service checks it.
var (
	// ChangeRole is a Register that sets or replaces the caller's role or project.
	ChangeRole = Action{AnyAgent, "change its role or project"}
	// StartAgent is the first call of a bridge that runs in another agent's session.
	StartAgent = Action{AnyAgent, "start another agent"}
	// ActAsAnother is a command that runs in an agent's session, and changes something
	// under another name.
	ActAsAnother = Action{AnyAgent, "act as another agent"}
	// ChangeOthersTask is an UpdateTask of a task that the caller is not working on.
	ChangeOthersTask = Action{AnyAgent, "claim tasks or change one that it does not hold"}
	// DecideForPerson is a DecideApproval of a request that is for a person.
	DecideForPerson = Action{PersonOnly, "decide as human"}
	// LandWork is a Land that queues work at once. An agent's becomes a request for approval.
	LandWork = Action{PersonOnly, "land work"}
	// SkipCheck is an UpdateTask that forces a task to complete though its check has not passed.
	SkipCheck = Action{PersonOnly, "complete a task without its check"}
	// RemoveOthersNote is a RemoveNote of a note by another author.
	RemoveOthersNote = Action{PersonOnly, "remove another's note"}
)

// AdoptBus is the start of a bridge with agent-coord-mcp's settings, if that moves
// its repository to another workspace.
var AdoptBus = Action{AnyAgent, "move the repository to agent-coord's bus"}

// unless adds an exception to a row of the table. The functions below are those
// exceptions.
func (r Rule) unless(except exception) Rule {
	r.except = except
	return r
}

// onBehalf lets the daemon tidy up after a paused agent, as when the fleet
// deletes it or its pane closes.
func onBehalf(request proto.Message) *Action {
	if req, ok := request.(interface{ GetCaller() *coordv1.Caller }); ok && req.GetCaller().GetAgentId() != "" {
		return &Action{Level: WhilePaused}
	}
	return nil
}

// byDaemon is [onBehalf] for what an agent must not do even for itself. The gate of a daemon's
// socket marks each call from an agent's process as in a session, and the daemon's own calls
// do not pass that gate.
func byDaemon(request proto.Message) *Action {
	if req, ok := request.(interface{ GetCaller() *coordv1.Caller }); ok && req.GetCaller().GetOrigin().GetInSession() {
		return nil
	}
	return onBehalf(request)
}

// dryRun lets a paused agent see what a request would do.
func dryRun(request proto.Message) *Action {
	if req, ok := request.(interface{ GetDryRun() bool }); ok && req.GetDryRun() {
		return &Action{Level: WhilePaused}
	}
	return nil
}

func purgeOrDryRun(request proto.Message) *Action {
	if req, ok := request.(*coordv1.PruneRequest); ok && req.GetPurge() {
		return &Action{PersonOnly, "erase pruned messages"}
	}
	return dryRun(request)
}

// replacesDaemon lets any client replace a daemon that is out of date, which it
// does before its first call.
func replacesDaemon(request proto.Message) *Action {
	if req, ok := request.(*coordv1.StopRequest); ok && (req.GetSuccessor() != "" || req.GetMoved()) {
		return &Action{Level: WhilePaused}
	}
	return nil
}

func releasesOthersFiles(request proto.Message) *Action {
	if req, ok := request.(*coordv1.ReleaseFilesRequest); ok && (req.GetForce() || req.GetHolder() != "") {
		return &Action{PersonOnly, "release another's reservation"}
	}
	return nil
}

func revokesTrust(request proto.Message) *Action {
	if req, ok := request.(*coordv1.TrustFleetRolesRequest); ok && req.GetRevoke() {
		return &Action{AnyAgent, "take trust back"}
	}
	return nil
}

func exportsSecrets(request proto.Message) *Action {
	if req, ok := request.(*coordv1.ExportRequest); ok && req.GetSecrets() {
		return &Action{PersonOnly, "export the masking secret"}
	}
	return nil
}
