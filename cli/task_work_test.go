package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestATaskShowsItsCodeAsText(t *testing.T) {
	t.Parallel()
	files := append([]string{"odd\n\x1b[2Jname"}, slices.Repeat([]string{"a.go"}, 24)...)
	task := &coordv1.Task{
		Work:     &coordv1.Work{Branch: "fleet/ada", Base: "ba5e", Commit: "c1", Target: "main", Files: files, MoreFiles: 2},
		Check:    &coordv1.Check{State: "needs_person", Reason: "It timed out.", Output: "one\n\x1b[2Jtwo"},
		Landing:  &coordv1.Landing{State: "sent_back", Onto: "main", Reason: "It conflicts."},
		FollowUp: "f1",
	}
	got := stdoutOf(func(a *app) { a.printTaskWork(task) })
	want := regexp.MustCompile(`work +ba5e\.\.c1 on fleet/ada, for main\n +files +odd.*name\n( +a\.go\n){19} +and 7 more\n` +
		` +check +needs person: It timed out\.\n +output +one\n.*two\n +landing +sent back: It conflicts\.\n +onto +main\n.* f1\n`)
	if !want.MatchString(got) || strings.Contains(got, "\x1b") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAListHasAColumnForWorkOnlyIfThereIsSome(t *testing.T) {
	t.Parallel()
	list := func(tasks ...*coordv1.Task) string {
		return stdoutOf(func(a *app) { a.printTasks(&coordv1.ListTasksResponse{Tasks: tasks}) })
	}
	talk := &coordv1.Task{Status: "completed", Work: &coordv1.Work{Commit: "c1"}}
	if got := list(talk); strings.Contains(got, "WORK") {
		t.Errorf("got:\n%s", got)
	}

	got := list(
		talk,
		&coordv1.Task{Work: &coordv1.Work{MoreFiles: 1}},
		&coordv1.Task{Check: &coordv1.Check{State: "running"}},
		&coordv1.Task{Landed: "1a"},
	)
	if !regexp.MustCompile(`STATUS +WORK.*\n.*completed +- .*\n +not landed.*\n +check running.*\n +landed`).MatchString(got) {
		t.Errorf("got:\n%s", got)
	}
}

func TestATasksJSONHasNoPartiesAndNoEmptyLanded(t *testing.T) {
	t.Parallel()
	task := &coordv1.Task{Parties: &coordv1.TaskParties{SenderId: "id"}}
	if got := string(userjson.Snake(task)); strings.Contains(got, "parties") || strings.Contains(got, "landed") {
		t.Errorf("got %s", got)
	}
	task.Landed = "1a"
	if got := string(userjson.Snake(task)); !strings.Contains(got, `"landed":"1a"`) {
		t.Errorf("got %s", got)
	}
}

func TestABacklogHidesNoWorkThatIsUnderWay(t *testing.T) {
	t.Parallel()
	o := &coordv1.Overview{
		Conflicts: []*coordv1.MergeConflict{{Between: []string{"ada", "main"}, Paths: []string{"a.go", "b.go"}, MorePaths: 3}},
		Unlanded:  slices.Repeat([]*coordv1.UnlandedWork{{State: "ready", Title: "old"}}, 11),
	}
	o.Unlanded = append(o.Unlanded, &coordv1.UnlandedWork{State: "sent_back", Agent: "bob", Title: "new"})
	got := stdoutOf(func(a *app) { printStatus(a.out, o) })
	want := regexp.MustCompile(`Conflicts\n +ada and main +a\.go \(\+4\)\n\nWork that has not landed\n` +
		` +sent back +bob +new\n(.*old\n){9} +and 2 more; see: coord land\n`)
	if !want.MatchString(got) {
		t.Errorf("got:\n%s", got)
	}
}
