package overview_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (n night) sendAfter(title string, dependencies ...string) string {
	req := &coordv1.SendTaskRequest{Caller: As("lead"), Description: title, DependsOn: dependencies}
	return Must(n.tasks.SendTask(n.t.Context(), req)).GetTask().GetId()
}

func texts(concerns []*coordv1.Concern) string {
	var lines []string
	for _, c := range slices.Backward(concerns) {
		lines = append(lines, c.GetText())
	}
	return strings.Join(lines, "\n")
}

func TestATaskThatIsHeldUpNamesTheOneThatFailed(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	migrate := n.sendAfter("migrate")
	review := n.sendAfter("review")
	deploy := n.sendAfter("deploy", migrate)
	n.sendAfter("announce", deploy)
	merge := n.sendAfter("merge", review)
	n.sendAfter("celebrate", deploy, merge)
	n.work(migrate, "failed")
	Must(n.tasks.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: As("lead"), Id: review, Status: "canceled"}))

	names := map[string]string{
		migrate: fmt.Sprintf("“migrate” (%.8s)", migrate),
		review:  fmt.Sprintf("“review” (%.8s)", review),
	}
	want := strings.Join([]string{
		"deploy: it waits for " + names[migrate] + ", which failed",
		"announce: it waits for " + names[migrate] + ", which failed",
		"merge: it waits for " + names[review] + ", which was canceled",
		"celebrate: it waits for " + names[min(migrate, review)] + " and 1 more that failed or were canceled",
	}, "\n")
	Equal(t, texts(n.overview().GetConcerns()), want)
	Equal(t, texts(Must(overview.Source{Conn: n}.Untold(t.Context()))), want)
}

func TestOfVeryManyFailuresTheOldestAreNamedByID(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	var ids []string
	for range 21 {
		id := n.sendAfter("migrate")
		n.sendAfter("deploy", id)
		ids = append(ids, n.work(id, "failed"))
	}

	oldest, rest, _ := strings.Cut(texts(n.overview().GetConcerns()), "\n")
	Equal(t, oldest, fmt.Sprintf("deploy: it waits for task %.8s, which failed or was canceled", ids[0]))
	Equal(t, strings.Count(rest, "“migrate”"), 20)
}
