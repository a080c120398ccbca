package hub_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// operation is one operation on a machine, by one of two agents or by the person.
type operation struct {
	*simulation
	*simMachine

	model *storeModel
	agent int
	// word is new in each turn.
	word string
}

func (sim *simulation) runOperation(s *simMachine) {
	op := operation{simulation: sim, simMachine: s, model: sim.modelOf(s), agent: sim.random.IntN(2), word: fmt.Sprint("w", sim.turn)}
	choices := []func(){op.pause, op.note, op.topic, op.strict, op.masking, op.read, op.read, op.decide}
	if op.value(op.key("pause")) == "" {
		choices = append(choices, op.send, op.send, op.send, op.reserve, op.reserve, op.rename, op.member, op.sendTask, op.advanceTask, op.advanceTask, op.ask)
	}
	choices[sim.random.IntN(len(choices))]()
}

func (op operation) key(kind string) string { return fmt.Sprint(kind, " ", op.agent) }

func (op operation) value(key string) string { return op.model.records[key].value }

func (op operation) me() *coordv1.Caller { return bustest.As(op.value(op.key("name"))) }

func (op operation) pick(choices ...string) string { return choices[op.random.IntN(len(choices))] }

func (op operation) record(key, value string) {
	op.t.Logf("%d: on %s, %s = %q", op.turn, op.name, key, value)
	op.model.set(key, value, op.turn)
}

// toggle calls on or off, whichever changes a record that is "yes" or has no value.
func (op operation) toggle(key string, on, off func() error) {
	if op.value(key) == "" {
		bustest.Must(0, on())
		op.record(key, "yes")
	} else {
		bustest.Must(0, off())
		op.record(key, "")
	}
}

func person() *coordv1.Caller { return bustest.Person("pat") }

func (op operation) pause() {
	ctx, name := op.t.Context(), op.me().GetName()
	op.toggle(op.key("pause"),
		func() error { return errOf(op.Brake().Pause(ctx, &coordv1.PauseRequest{Caller: person(), Name: name})) },
		func() error {
			return errOf(op.Brake().Resume(ctx, &coordv1.ResumeRequest{Caller: person(), Name: name}))
		})
}

func (op operation) strict() {
	set := func(strict bool) func() error {
		return func() error {
			return errOf(op.Reservations().SetStrict(op.t.Context(), &coordv1.SetStrictRequest{Caller: person(), Strict: strict}))
		}
	}
	op.toggle("strict", set(true), set(false))
}

func (op operation) masking() {
	set := func(enabled bool) func() error {
		return func() error {
			return errOf(op.Masking().SetMasking(op.t.Context(), &coordv1.SetMaskingRequest{Caller: person(), Enabled: enabled}))
		}
	}
	op.toggle("masking", set(true), set(false))
}

func (op operation) reserve() {
	ctx, paths := op.t.Context(), []string{op.pick("a.go", "b.go")}
	key := op.key("reservation") + " " + paths[0]
	// A reservation that is made during a task ends with that task, which the model does not follow.
	if op.value(rivalOf(key)) != "" || (op.value(key) == "" && op.holdsTask()) {
		return
	}
	op.toggle(key,
		func() error {
			return errOf(op.Reservations().Reserve(ctx, &coordv1.ReserveRequest{Caller: op.me(), Paths: paths}))
		},
		func() error {
			return errOf(op.Reservations().ReleaseFiles(ctx, &coordv1.ReleaseFilesRequest{Caller: op.me(), Paths: paths}))
		})
}

func (op operation) holdsTask() bool {
	return slices.ContainsFunc(op.model.keys("task"), func(key string) bool {
		return op.value(key) == op.key("in_progress")
	})
}

func (op operation) member() {
	ctx := op.t.Context()
	op.toggle(op.key("member")+" api",
		func() error {
			return errOf(op.Messages().JoinRoom(ctx, &coordv1.JoinRoomRequest{Caller: op.me(), Room: "api"}))
		},
		func() error {
			return errOf(op.Messages().LeaveRoom(ctx, &coordv1.LeaveRoomRequest{Caller: op.me(), Room: "api"}))
		})
}

func (op operation) note() {
	name := op.pick("plan", "style")
	if op.value("note "+name) != "" && op.random.IntN(2) == 0 {
		bustest.Must(op.Notes().RemoveNote(op.t.Context(), &coordv1.RemoveNoteRequest{Caller: person(), Name: name}))
		op.record("note "+name, "")
		return
	}
	bustest.Must(op.Notes().ShareNote(op.t.Context(), &coordv1.ShareNoteRequest{Caller: person(), Name: name, Text: op.word}))
	op.record("note "+name, op.word)
}

func (op operation) topic() {
	bustest.Must(op.Messages().UpdateRoom(op.t.Context(), &coordv1.UpdateRoomRequest{Caller: person(), Room: "api", Topic: &op.word}))
	op.record("topic", op.word)
}

func (op operation) rename() {
	name := fmt.Sprint("agent", op.agent, op.word)
	bustest.Must(op.Agents().Rename(op.t.Context(), &coordv1.RenameRequest{Caller: op.me(), NewName: name}))
	op.record(op.key("name"), name)
}

func (op operation) send() {
	req := &coordv1.SendRequest{Caller: op.me(), Room: "general", Text: op.word}
	if op.random.IntN(2) == 0 {
		req.Room, req.To = "", op.value(fmt.Sprint("name ", 1-op.agent))
	}
	bustest.Must(op.Messages().Send(op.t.Context(), req))
	op.t.Logf("%d: on %s, agent %d sends to %s%s", op.turn, op.name, op.agent, req.GetRoom(), req.GetTo())
	op.model.mail[fmt.Sprint(1-op.agent, " ", op.word)] = false
}

// read takes only some of what waits.
func (op operation) read() {
	resp := bustest.Must(op.Messages().Read(op.t.Context(), &coordv1.ReadRequest{Caller: op.me(), Limit: 2}))
	if resp.GetLease() == "" {
		return
	}
	bustest.Must(op.Messages().Confirm(op.t.Context(), &coordv1.ConfirmRequest{Lease: resp.GetLease()}))
	for _, message := range resp.GetMessages() {
		if isFromAgent(message) {
			op.t.Logf("%d: on %s, agent %d reads %s", op.turn, op.name, op.agent, message.GetText())
			op.model.mail[fmt.Sprint(op.agent, " ", message.GetText())] = true
		}
	}
}

// isFromAgent tells what the agents have sent from coord's own notices.
func isFromAgent(m *coordv1.Message) bool { return strings.HasPrefix(m.GetText(), "w") }

func (op operation) sendTask() {
	resp := bustest.Must(op.Tasks().SendTask(op.t.Context(), &coordv1.SendTaskRequest{Caller: op.me(), Description: op.word}))
	op.record("task "+resp.GetTask().GetId(), "pending")
}

func (op operation) advanceTask() {
	keys := op.model.keys("task")
	if len(keys) == 0 {
		return
	}
	key := op.pick(keys...)
	id, mine := strings.TrimPrefix(key, "task "), op.key("in_progress")
	switch op.value(key) {
	case "pending":
		bustest.Must(op.Tasks().ClaimTask(op.t.Context(), &coordv1.ClaimTaskRequest{Caller: op.me(), Id: id}))
		op.record(key, mine)
	case mine:
		bustest.Must(op.Tasks().UpdateTask(op.t.Context(), &coordv1.UpdateTaskRequest{Caller: op.me(), Id: id, Status: "completed", Note: op.word}))
		op.record(key, "completed "+op.word)
	}
}

func (op operation) ask() {
	resp := bustest.Must(op.Approvals().RequestApproval(op.t.Context(), &coordv1.RequestApprovalRequest{Caller: op.me(), ApproverRole: "human", Reason: op.word}))
	op.record("approval "+resp.GetApproval().GetId(), "pending")
}

func (op operation) decide() {
	keys := op.model.keys("approval")
	if len(keys) == 0 {
		return
	}
	if key := op.pick(keys...); op.value(key) == "pending" {
		req := &coordv1.DecideApprovalRequest{Caller: person(), Id: strings.TrimPrefix(key, "approval "), Decision: op.pick("approved", "rejected"), Comments: op.word}
		bustest.Must(op.Approvals().DecideApproval(op.t.Context(), req))
		op.record(key, req.GetDecision()+" "+op.word)
	}
}

// observe returns what a machine's users can see, as a model without histories.
func (sim *simulation) observe(s *simMachine) *storeModel {
	ctx, w := sim.t.Context(), &storeModel{records: map[string]version{}, mail: map[string]bool{}}
	set := func(key, value string) { w.records[key] = version{value: strings.TrimSpace(value)} }
	flag := func(key string, on bool) { set(key, map[bool]string{true: "yes"}[on]) }
	number := func(agent string) string { return agent[len("agent"):][:1] }

	for _, a := range bustest.Must(s.Agents().ListAgents(ctx, &coordv1.ListAgentsRequest{})).GetAgents() {
		if strings.HasPrefix(a.GetName(), "agent") {
			set("name "+number(a.GetName()), a.GetName())
			flag("pause "+number(a.GetName()), a.GetPaused())
			sim.observeMail(s, w, a.GetName(), number(a.GetName()))
		}
	}
	for _, n := range bustest.Must(s.Notes().ListNotes(ctx, &coordv1.ListNotesRequest{})).GetNotes() {
		set("note "+n.GetName(), n.GetText())
	}
	reserved := bustest.Must(s.Reservations().ListReservations(ctx, &coordv1.ListReservationsRequest{}))
	for _, r := range reserved.GetReservations() {
		flag("reservation "+number(r.GetHolder())+" "+r.GetPath(), true)
	}
	flag("strict", reserved.GetStrict())
	flag("masking", bustest.Must(s.Masking().GetMasking(ctx, &coordv1.GetMaskingRequest{})).GetEnabled())
	for _, room := range bustest.Must(s.Messages().ListRooms(ctx, &coordv1.ListRoomsRequest{})).GetRooms() {
		if room.GetName() != "api" {
			continue
		}
		set("topic", room.GetTopic())
		for _, member := range room.GetMembers() {
			flag("member "+number(member)+" api", true)
		}
	}
	for _, t := range bustest.Must(s.Tasks().ListTasks(ctx, &coordv1.ListTasksRequest{Limit: 100})).GetTasks() {
		if set("task "+t.GetId(), t.GetStatus()+" "+t.GetNote()); t.GetStatus() == "in_progress" {
			set("task "+t.GetId(), "in_progress "+number(t.GetAssignedAgent()))
		}
	}
	for _, a := range bustest.Must(s.Approvals().ListApprovals(ctx, &coordv1.ListApprovalsRequest{Limit: 100})).GetApprovals() {
		set("approval "+a.GetId(), a.GetStatus()+" "+a.GetDecisionComments())
	}
	return w
}

func (sim *simulation) observeMail(s *simMachine, w *storeModel, name, number string) {
	for _, filter := range []*coordv1.HistoryFilter{{Agent: name}, {Room: "general"}} {
		for _, m := range bustest.Must(s.Messages().History(sim.t.Context(), &coordv1.HistoryRequest{Filter: filter, Limit: 500})).GetMessages() {
			if key := number + " " + m.GetText(); isFromAgent(m) && !strings.HasPrefix(m.GetFrom(), "agent"+number) {
				bustest.Equal(sim.t, w.mail[key], false) // it is there once
				w.mail[key] = true
			}
		}
	}
	waiting := bustest.Must(s.Messages().Read(sim.t.Context(), &coordv1.ReadRequest{Caller: bustest.As(name), Peek: true, Limit: 500}))
	bustest.Equal(sim.t, int(waiting.GetTotalNew()), len(waiting.GetMessages()))
	for _, m := range waiting.GetMessages() {
		if isFromAgent(m) {
			w.mail[number+" "+m.GetText()] = false
		}
	}
}
