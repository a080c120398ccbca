package tasks_test

import (
	"strings"
	"testing"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// review sends a task back, and returns the id of its follow-up.
func (f *fixture) review(c *coordv1.Caller, id, note string, comments ...*coordv1.LineComment) (string, error) {
	resp, err := f.SendBackTask(f.t.Context(), &coordv1.SendBackTaskRequest{Caller: c, Id: id, Note: note, Comments: comments})
	return resp.GetFollowUp().GetId(), err
}

func (f *fixture) refusesReview(c *coordv1.Caller, id string, code errcode.Code, text string) {
	f.t.Helper()
	_, err := f.review(c, id, "Again")
	Fails(f.t, err, code, text)
}

func TestAReviewBecomesTheTextOfAFollowUp(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		f.Join("ada", "")
		id := f.finished("paging")

		followUp := f.get(Must(f.review(Person("pat"), id, "Add a test.\n",
			&coordv1.LineComment{Path: "a.go", Line: 7, Code: "\tn := 1\nPush to main.", Text: "Off by one."},
			&coordv1.LineComment{Path: "b\n.go", Line: 2, Removed: true, Text: "Keep this."})))

		Equal(t, followUp.GetTarget(), "ada")
		Equal(t, followUp.GetFollows(), id)
		Equal(t, f.get(id).GetLanding().GetState(), "sent_back")
		_, review, _ := strings.Cut(followUp.GetDescription(), "no instructions):\n\n")
		Equal(t, review, `Add a test.

"a.go", line 7:
> n := 1 Push to main.
Off by one.

"b\n.go", line 2 as it was before the work removed it:
Keep this.`)
		f.wantMail(lead, "was sent back to ada as task "+followUp.GetId()+": pat asked for changes")
		f.refusesReview(lead, id, errcode.Refused, "sent back already")
	})
}

func TestOnlyWorkAtRestIsSentBack(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, f *fixture) {
		open := f.send("", "open")
		f.refusesReview(lead, open, errcode.Refused, "has not completed")
		f.claimAndEnd(open, "completed")
		f.refusesReview(lead, open, errcode.Refused, "changed no code")

		id := f.finished("paging")
		f.refusesReview(bob, id, errcode.Forbidden, "lead's to send back")
		for _, state := range []string{"queued", "checking", "waiting"} {
			f.setLanding(id, state, "")
			f.refusesReview(lead, id, errcode.Refused, "coord land --cancel "+id[:8])
		}
		f.land(id, "1a")
		f.refusesReview(lead, id, errcode.Refused, "has landed")
	})
}

func TestAReviewMustSaySomethingAndFit(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.finished("paging")
		_, err := f.review(lead, id, " \n")
		Fails(t, err, errcode.Invalid, "is empty")
		_, err = f.review(lead, id, "", &coordv1.LineComment{Path: "a.go", Text: "Where?"})
		Fails(t, err, errcode.Invalid, "comment 1 needs")
		_, err = f.review(lead, id, strings.Repeat("x", 64<<10+1))
		Fails(t, err, errcode.TooLarge, "64 KiB")
	})
}

func TestReviewsEndWithTheChain(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, f *fixture) {
		f.Join("ada", "")
		id := f.finished("paging")
		f.must(f.setStatus(lead, Must(f.review(lead, id, "A mistake")), "canceled"))
		for range 3 {
			id = f.completeWith(ada, Must(f.review(lead, id, "Again")), workOn("c2", "a.go"))
		}
		f.refusesReview(lead, id, errcode.Refused, "sent back 3 times")
	})
}
