package tasks

// A completed task stays completed. If its work cannot land or fails a review, a follow-up is made:
// a new task that carries the work. That can be sent back in turn, so tasks form a chain.

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/ids"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxFollowUps is how many follow-ups a chain can have. After that the person has to look.
	maxFollowUps = 3
	// followUpPrefix starts the title of a follow-up.
	followUpPrefix = "Follow-up: "
)

// chain returns t and the tasks whose work it carries, the latest first. It ends early at one
// that has been deleted.
func (t *task) chain(q store.Querier) ([]*task, error) {
	chain := []*task{t}
	// The bound also ends a cycle, which only a damaged import could bring.
	for id := t.Follows; id != "" && len(chain) <= maxFollowUps; {
		earlier, err := loadTask(q, id)
		if errors.Is(err, store.ErrNoRows) {
			break
		}
		if err != nil {
			return nil, err
		}
		chain = append(chain, earlier)
		id = earlier.Follows
	}
	return chain, nil
}

// liveFollowUp returns t's follow-up if that is open or has completed, and otherwise nil.
func (t *task) liveFollowUp(q store.Querier) (*task, error) {
	if t.FollowUp == "" {
		return nil, nil
	}
	followUp, err := loadTask(q, t.FollowUp)
	if errors.Is(err, store.ErrNoRows) || err == nil && followUp.endedIncomplete() {
		return nil, nil
	}
	return followUp, err
}

// endsFullChain reports whether t is the last follow-up that its chain can have.
func (t *task) endsFullChain(q store.Querier) (bool, error) {
	chain, err := t.chain(q)
	return len(chain) > maxFollowUps, err
}

// followUpText is what a follow-up asks of its holder.
type followUpText struct {
	// cause is a sentence that says why the work was sent back.
	cause       string
	instruction string
	// quotation is the lines that show the cause. It can be empty.
	quotation string
}

// cannotLand returns a text with the reason of t's landing as its cause.
func (t *task) cannotLand(text followUpText) followUpText {
	cause := fmt.Sprintf("The work of task %s could not land on %s", t.Id, cmp.Or(t.Landing.GetOnto(), "its target"))
	text.cause = withWholeReason(cause, t.Landing.GetReason())
	return text
}

func mendText(detail string) followUpText {
	return followUpText{
		instruction: "Mend that, keep what the work was meant to do, and complete this task.",
		quotation:   quoted("What went wrong", detail),
	}
}

func reviewText(diff string) followUpText {
	return followUpText{
		instruction: "Its author is gone. Read the present instructions with get_context (shell: coord context catch-up), " +
			"make the work follow them, and complete this task.",
		quotation: quoted("The change of instructions", diff),
	}
}

// sendBack makes the follow-up that carries t's work on, unless there is one already.
func (s *Service) sendBack(tx *store.Tx, t *task, landing *coordv1.Landing, text followUpText, person string) error {
	existing, err := t.liveFollowUp(tx)
	if err != nil {
		return err
	}
	if existing != nil {
		_, err := t.changeLanding(tx, landing)
		return err
	}
	isFull, err := t.endsFullChain(tx)
	if err != nil {
		return err
	}
	if isFull {
		const why = "It was sent back %d times and still cannot land. " +
			"Merge it by hand, or send a new task. %s"
		landing.State = landingWaiting
		landing.Reason = strings.TrimSpace(fmt.Sprintf(why, maxFollowUps, landing.GetReason()))
		return s.waitForPerson(tx, t, landing, text.quotation, person)
	}

	author, err := t.reachableAuthor(tx)
	if err != nil {
		return err
	}
	t.setLanding(landing, "")
	return t.addFollowUp(tx, nil, author, t.cannotLand(text))
}

// addFollowUp sends a follow-up of t to an agent, or to anyone if that is nil, and tells t's sender.
// By is the reviewer, or nil for coord itself.
func (t *task) addFollowUp(tx *store.Tx, by, to *identity.Agent, text followUpText) error {
	followUp := t.newFollowUp(to)
	purpose := fmt.Sprintf("This task carries that work. For its purpose, read task %.8s with fetch_status "+
		"(shell: coord task show).", t.Id)
	description := followUp.Title + "\n\n" + text.cause + "\n" + text.instruction + "\n" + purpose + text.quotation
	if err := followUp.insert(tx, body{description: description}); err != nil {
		return err
	}
	target := cmp.Or(followUp.Target, "anyone")
	if err := followUp.saveWithEvent(tx, by, "send", "to "+target+": "+followUp.Title); err != nil {
		return err
	}

	t.FollowUp = followUp.Id
	t.unsaved.row = true
	outcome := withReason(fmt.Sprintf("to %s as task %s", target, followUp.Id), t.Landing.GetReason())
	if err := t.saveWithEvent(tx, by, "send_back", outcome); err != nil {
		return err
	}
	if to != nil && to.ID == t.senderID {
		return nil // It hears of the follow-up itself.
	}
	return t.sendNotice(tx, by, t.senderID, "has not landed, and was sent back "+outcome)
}

func (t *task) newFollowUp(to *identity.Agent) *task {
	followUp := &task{
		Task: &coordv1.Task{
			Id:          ids.New(),
			TaskType:    t.TaskType,
			Title:       messaging.Excerpt(followUpPrefix+strings.TrimPrefix(t.Title, followUpPrefix), maxTitleLen),
			Source:      t.Source,
			TraceId:     t.TraceId,
			MaxAttempts: t.MaxAttempts,
			Follows:     t.Id,
		},
		rank:      t.rank,
		senderID:  t.senderID,
		unsaved:   workChanges{row: true},
		placement: placement{repository: t.placement.repository, host: t.Work.GetHost()},
	}
	if to != nil {
		followUp.queue = identity.AgentQueue(to.ID)
		followUp.Target = to.Name
	}
	return followUp
}

// cancelFollowUp ends t's follow-up if that is still open, since t's work has landed without it.
func (t *task) cancelFollowUp(tx *store.Tx) error {
	followUp, err := t.liveFollowUp(tx)
	if err != nil || followUp == nil || followUp.hasEnded() {
		return err
	}
	followUp.Note = "the work that it carries has landed"
	return followUp.cancel(tx, nil)
}

// checkStillCarries refuses to reopen a follow-up whose work has gone on without it.
func (t *task) checkStillCarries(q store.Querier) error {
	chain, err := t.chain(q)
	if err != nil || len(chain) == 1 {
		return err
	}
	switch earlier := chain[1]; {
	case earlier.Landed != "":
		return errcode.Refused.Errorf("the work that task %s carried has landed; send a new task", t.Id)
	case earlier.FollowUp != t.Id:
		return errcode.Refused.Errorf("task %s has taken the place of %s; go on with that one", earlier.FollowUp, t.Id)
	default:
		return nil
	}
}
