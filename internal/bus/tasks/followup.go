package tasks

// A completed task stays completed. If its work cannot land, a follow-up is made: a new task
// that carries the work. That can be sent back in turn, so tasks form a chain.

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

// sendBack makes the follow-up that is to mend t's work, unless there is one already.
func (s *Service) sendBack(tx *store.Tx, t *task, landing *coordv1.Landing, detail, person string) error {
	existing, err := t.liveFollowUp(tx)
	if err != nil {
		return err
	}
	if existing != nil {
		_, err := t.changeLanding(tx, landing)
		return err
	}
	chain, err := t.chain(tx)
	if err != nil {
		return err
	}
	if len(chain) > maxFollowUps {
		const why = "It was mended %d times and still cannot land, so it is not sent back again. " +
			"Merge it by hand, or send a new task. %s"
		landing.State = landingWaiting
		landing.Reason = strings.TrimSpace(fmt.Sprintf(why, maxFollowUps, landing.GetReason()))
		return s.waitForPerson(tx, t, landing, detail, person)
	}

	author, err := t.reachableAuthor(tx)
	if err != nil {
		return err
	}
	t.setLanding(landing, "")
	const request = "Mend that, keep what the work was meant to do, and complete this task."
	return t.addFollowUp(tx, author, request+quoted("What went wrong", detail))
}

// askPoolToReview makes a follow-up for held work whose author is gone. It does so once, so that
// one which the person has canceled stays away.
func (t *task) askPoolToReview(tx *store.Tx, diff string) error {
	if t.FollowUp != "" {
		return nil
	}
	chain, err := t.chain(tx)
	if err != nil || len(chain) > maxFollowUps {
		return err
	}
	const request = "Its author is gone. Read the present instructions (get_context; shell: coord context), " +
		"make the work follow them, and complete this task."
	return t.addFollowUp(tx, nil, request+quoted("The change of instructions", diff))
}

// addFollowUp sends a follow-up of t to an agent, or to anyone if that is nil, and tells t's sender.
func (t *task) addFollowUp(tx *store.Tx, to *identity.Agent, request string) error {
	followUp := t.newFollowUp(to)
	cause := fmt.Sprintf("The work of task %s could not land on %s", t.Id, cmp.Or(t.Landing.GetOnto(), "its target"))
	description := fmt.Sprintf("%s\n\n%s\nThis task carries that work (shell: coord task show %.8s, coord task diff %.8s). %s",
		followUp.Title, withWholeReason(cause, t.Landing.GetReason()), t.Id, t.Id, request)
	if err := followUp.insert(tx, body{description: description}); err != nil {
		return err
	}
	target := cmp.Or(followUp.Target, "anyone")
	if err := followUp.saveWithEvent(tx, nil, "send", "to "+target+": "+followUp.Title); err != nil {
		return err
	}

	t.FollowUp = followUp.Id
	t.unsaved.row = true
	outcome := withReason(fmt.Sprintf("to %s as task %s", target, followUp.Id), t.Landing.GetReason())
	if err := t.saveWithEvent(tx, nil, "send_back", outcome); err != nil {
		return err
	}
	if to != nil && to.ID == t.senderID {
		return nil // The announcement of the follow-up has told it.
	}
	return t.sendNotice(tx, nil, t.senderID, "has not landed, and was sent back "+outcome)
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
		rank:     t.rank,
		senderID: t.senderID,
		unsaved:  workChanges{row: true},
	}
	if to != nil {
		followUp.queue = identity.AgentQueue(to.ID)
		followUp.Target = to.Name
	}
	return followUp
}

// reachableAuthor returns the agent that completed t, or nil if that is gone. One whose editor
// has only just disconnected is not, since that happens at each restart of a daemon.
func (t *task) reachableAuthor(tx *store.Tx) (*identity.Agent, error) {
	author, err := identity.ByID(tx, t.holderID)
	if author == nil || err != nil {
		return nil, err
	}
	if author.Person {
		return author, nil
	}
	sessionEnded := !author.Attached && author.LeftAt != 0 && tx.Now() > author.LeftAt+gracePeriod.Milliseconds()
	// A shell can work on tasks without joining, so being off the roster is not enough.
	offTheBus := !author.Registered() && (t.authorLeft || !author.Present(tx.Now()))
	if sessionEnded || offTheBus {
		return nil, nil
	}
	return author, nil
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

// passWorkToPool is for an agent that leaves. Its follow-ups become anyone's, and so does the review
// of its work that is held. It returns the ids of those follow-ups that nobody holds.
func passWorkToPool(tx *store.Tx, agentID string) (unheldIDs []string, err error) {
	const unlandedOfAuthor = `ws = $1 AND author_id = $2 AND ` + isUnlanded
	if err := tx.Exec(`UPDATE task_work SET author_left = TRUE WHERE `+unlandedOfAuthor, agentID); err != nil {
		return nil, err
	}
	const heldWork = `AND id IN (SELECT task_id FROM task_work WHERE ` + unlandedOfAuthor + ` AND landing_state = 'held')`
	_, err = forEachTask(tx, heldWork, agentID, func(t *task) error { return t.askPoolToReview(tx, "") })
	if err != nil {
		return nil, err
	}

	_, err = forEachTask(tx, whereOpenInQueue, identity.AgentQueue(agentID), func(t *task) error {
		if t.Follows == "" {
			return nil
		}
		if !t.isHeld() {
			unheldIDs = append(unheldIDs, t.Id)
		}
		return t.moveToPool(tx)
	})
	return unheldIDs, err
}

// moveToPool lets anyone claim a task that was for one agent.
func (t *task) moveToPool(tx *store.Tx) error {
	cause := t.Target + " has left"
	tx.Notify(queueTopic(t.queue), readyTopic(identity.Anyone))
	t.queue = identity.Anyone
	t.Target = ""
	t.needsAnnouncement = false
	if err := tx.Exec(`UPDATE tasks SET queue = '', target = '' WHERE ws = $1 AND seq = $2`, t.seq); err != nil {
		return err
	}
	if err := t.saveWithEvent(tx, nil, "pool", cause); err != nil {
		return err
	}
	return t.sendNotice(tx, nil, t.senderID, withReason("is now for anyone", cause))
}
