package landing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet/change"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestATaskLandsAsOneCommitOfTheUser(t *testing.T) {
	r := newRig(t)
	id := r.done("Add c", files{"dir/c ü.txt": "c\n", "-b": "\x00\x01", "b.txt": ""})
	commit(r.Repo, files{"a.txt": "later\n"})
	bustest.Equal(t, statesOf(r.list()), "ready")

	item := r.land("landed", id[:8])

	bustest.Equal(t, item.GetLanded(), revision(r.Repo, "main"))
	bustest.Equal(t, r.task(id).GetLanded(), item.GetLanded())
	bustest.Equal(t, r.Git("log", "-1", "--format=%an %cn%n%B"),
		"Pat Pat\nAdd c\n\nCoord-Task: "+id+"\nCoord-Agent: ada\nCoord-Context: c0ffee\n\n")
	bustest.Equal(t, r.subjects(), "Save work|Add c")
	bustest.Equal(t, r.read("a.txt")+r.read("b.txt")+r.read("dir/c ü.txt"), "later\nc\n")
	bustest.Equal(t, r.Git("status", "--porcelain"), "")
	bustest.Equal(t, len(r.list()), 0)

	repo := bustest.Must(change.Open(t.Context(), r.opts.Env, r.Dir))
	view := bustest.Must(repo.View(t.Context(), bustest.Must(repo.Target(t.Context(), "main"))))
	bustest.Equal(t, repo.Git.IsAncestor(t.Context(), r.task(id).GetWork().GetCommit(), view), true)
}

func TestLandingTwiceDoesNothingUnlessTheTargetWasMovedOff(t *testing.T) {
	r := newRig(t)
	id := r.done("Add c", files{"c.txt": "c\n"})
	r.land("landed", id, id)
	r.land("landed", id)
	r.Git("commit", "-q", "--amend", "--no-edit", "--date=2001-01-01T00:00:00")
	commit(r.Repo, files{"c.txt": "changed since\n"})
	bustest.Equal(t, r.land("landed", id).GetLanded(), revision(r.Repo, "main~"))
	bustest.Equal(t, r.task(id).GetLanded(), revision(r.Repo, "main~"))
	bustest.Equal(t, r.subjects(), "Add c|Save work")

	bustest.Equal(t, len(r.list()), 0)

	r.Git("reset", "-q", "--hard", "HEAD~2")
	commit(r.Repo, nil)
	r.land("landed", id)
	bustest.Equal(t, r.subjects(), "Save work|Add c")
	bustest.Equal(t, r.task(id).GetLanded(), revision(r.Repo, "main"))
}

func TestWorkThatAResetTookOffTheTargetIsListedAgain(t *testing.T) {
	r := newRig(t)
	r.land("landed", r.done("Add c", files{"c.txt": "c\n"}))
	r.Git("commit", "-q", "--amend", "--no-edit", "--date=2001-01-01T00:00:00")
	bustest.Equal(t, len(r.list()), 0)

	r.Git("reset", "-q", "--hard", "HEAD~")

	bustest.Equal(t, statesOf(r.list()), "ready")
	contains(t, r.list()[0].GetReason(), "no longer on main")
}

func TestWorkThatWasLandedByHandGetsNoCommit(t *testing.T) {
	r := newRig(t)
	squashed := r.done("Squashed", files{"c.txt": "c\n"})
	merged := r.done("Merged", files{"d.txt": "d\n"})
	commit(r.Repo, files{"c.txt": "c\n"})
	r.Git("merge", "-q", "--no-edit", r.task(merged).GetWork().GetCommit())
	tip := commit(r.Repo, files{"d.txt": ""})

	r.land("landed landed", squashed, merged)

	bustest.Equal(t, revision(r.Repo, "main"), tip)
	bustest.Equal(t, r.task(squashed).GetLanded(), tip)
}

func TestWhatWorkBuildsOnLandsFirst(t *testing.T) {
	r := newRig(t)
	first := r.done("First", files{"1": "1"})
	review := r.complete(r.send("Review", first), nil)
	earlier := r.done("Earlier", files{"2": "2"})
	unrelated := r.done("Unrelated", files{"3": "3"})
	work := r.work(r.task(first).GetWork().GetCommit(), files{"1": "one"})
	work.BuildsOn = []string{earlier}
	last := r.complete(r.send("Last", review), work)

	r.land("landed landed landed", last, first)

	bustest.Equal(t, r.subjects(), "Earlier|First|Last")
	bustest.Equal(t, r.read("1"), "one")
	bustest.Equal(t, r.task(unrelated).GetLanded(), "")
}

func TestManyRequestsAtOnceLandEachTaskOnce(t *testing.T) {
	r := newRig(t)
	var ids []string
	for i := range 5 {
		ids = append(ids, r.done(fmt.Sprint(i), files{fmt.Sprint(i): "x"}))
	}
	var streams []coordv1.DRPCLandService_LandClient
	for range 3 {
		streams = append(streams, r.open(&coordv1.LandRequest{Names: ids}))
	}
	for _, stream := range streams {
		bustest.Equal(t, bustest.Must(lastOf(stream)).GetAllLanded(), true)
	}
	bustest.Equal(t, r.subjects(), "0|1|2|3|4")
}

func TestBadRequestsQueueNothing(t *testing.T) {
	r := newRig(t)
	good := r.done("Good", files{"c.txt": "c\n"})
	canceled := r.send("Canceled")
	bustest.Must(r.tasks.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: r.person, Id: canceled, Status: "canceled"}))
	remote := r.work("main", files{"d.txt": "d\n"})
	remote.Host = "laptop-2"
	elsewhere := r.complete(r.send("Elsewhere"), remote)
	r.Git("symbolic-ref", "refs/heads/master", "refs/heads/main")

	named := func(name string) *coordv1.LandRequest { return &coordv1.LandRequest{Names: []string{good, name}} }
	onto := func(branch string) *coordv1.LandRequest {
		return &coordv1.LandRequest{Names: []string{good}, Onto: branch}
	}
	r.refuses(named(r.send("Open")), errcode.Refused, "is pending")
	r.refuses(named(canceled), errcode.Refused, "is canceled")
	r.refuses(named(elsewhere), errcode.Refused, "on laptop-2")
	r.refuses(named("nobody"), errcode.NotFound, `"nobody"`)
	r.refuses(named(""), errcode.Invalid, "name")
	r.refuses(onto("--all"), errcode.NotFound, `no branch "--all"`)
	r.refuses(onto("ma*"), errcode.NotFound, "no branch")
	r.refuses(onto("master"), errcode.Refused, "another name for main")
	r.refuses(&coordv1.LandRequest{}, errcode.Invalid, "name a task")
	r.refuses(&coordv1.LandRequest{Names: make([]string, 1001)}, errcode.TooLarge, "limit")
	r.Write(".coord.toml", "[land]\nonto = \"other\"\n")
	r.refuses(named(good), errcode.Refused, "trust")
	r.Vars = append(r.Vars, "PATH=/nowhere")
	r.refuses(named(good), errcode.Unsupported, "git")

	bustest.Equal(t, statesOf(r.list()), "ready ready")
	contains(t, r.list()[1].GetReason(), "laptop-2")
}

func TestATaskWithNoCodeIsNotSaidToHaveLanded(t *testing.T) {
	r := newRig(t)
	resp := bustest.Must(lastOf(r.open(&coordv1.LandRequest{Names: []string{r.complete(r.send("Think"), nil)}})))
	bustest.Equal(t, statesOf(resp.GetLandings()), "no_change")
	bustest.Equal(t, resp.GetAllLanded(), false)
}

func TestATitleCannotForgeOrHideATrailer(t *testing.T) {
	r := newRig(t)
	titles := []string{"Coord-Task: forged", "x\n\nCoord-Agent: eve", "--- x", "Signed-off-by: Eve", "fixup! a", "fix: a\x1b[0m"}
	for i, title := range titles {
		id := r.done(title, files{fmt.Sprint(i): "x"})
		r.land("landed", id)

		message := r.Git("log", "-1", "--format=%B")
		parsed := r.Git("interpret-trailers", "--parse", r.Write(r.Home+"/message", message))
		bustest.Equal(t, parsed, "Coord-Task: "+id+"\nCoord-Agent: ada\nCoord-Context: c0ffee\n")
		bustest.Equal(t, strings.Count(message, "Coord-"), 3)
		bustest.Equal(t, strings.HasPrefix(message, "Signed") || strings.Contains(message, "\x1b"), false)
	}
	contains(t, r.subjects(), `|"fixup! a"|fix: a`)
}

func TestAConflictIsSentBackAndDependentsLandAfterTheFollowUp(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	dependent := r.complete(r.send("Build on it", id), r.work(r.task(id).GetWork().GetCommit(), files{"c.txt": "c\n"}))
	unrelated := r.done("Unrelated", files{"d.txt": "d\n"})
	commit(r.Repo, files{"a.txt": "pat\n"})

	items := r.ask(&coordv1.LandRequest{Names: []string{dependent, unrelated}}, "sent_back queued landed")
	followUp := items[0].GetFollowUp()
	contains(t, items[0].GetReason(), "conflicts with main in a.txt")
	contains(t, items[1].GetReason(), "builds on task "+id[:8])
	contains(t, r.task(followUp).GetDescription(), "a.txt")
	bustest.Equal(t, r.task(id).GetStatus(), "completed")
	bustest.Equal(t, r.land("sent_back", id).GetFollowUp(), followUp)
	bustest.Equal(t, r.task(id).GetLanding().GetState(), "sent_back")

	r.restart()
	r.complete(followUp, r.work("main", files{"a.txt": "both\n"}))
	r.awaitLanded(dependent)

	bustest.Equal(t, r.subjects(), "Save work|Unrelated|Change a|Build on it")
	contains(t, r.Git("log", "-1", "--format=%B", "main~"), "Coord-Task: "+id+"\nCoord-Task: "+followUp+"\nCoord-Agent: ada\nCoord-C")
	bustest.Equal(t, r.task(id).GetLanded(), revision(r.Repo, "main~"))
}

func TestMarkersNeverLandAndSendingBackEnds(t *testing.T) {
	r := newRig(t)
	commit(r.Repo, files{"manual": ">>>>>>> " + revision(r.Repo, "main") + "\n"})
	manual := r.done("Explain markers", files{"manual": "<<<<<<< HEAD\n=======\n>>>>>>> topic\n"})
	r.land("landed", manual)
	marked := files{"a.txt": "<<<<<<< " + revision(r.Repo, "main") + "\n"}
	id := r.done("Leave markers", marked)
	contains(t, r.land("sent_back", id).GetReason(), "conflict markers in a.txt")

	last := id
	for _, state := range []string{"sent_back", "sent_back", "waiting"} {
		last = r.complete(r.task(last).GetFollowUp(), r.work("main", marked))
		r.awaitLanding(last, state)
	}
	bustest.Equal(t, r.task(last).GetFollowUp(), "")
	contains(t, r.land("waiting", id).GetReason(), "sent back 3 times")

	r.restart()
	bustest.Equal(t, statesOf(r.list()), "waiting")
	bustest.Equal(t, r.subjects(), "Save work|Explain markers")
}

func TestWorkWhoseFollowUpWasCanceledCanBeSentBackAgainOrMergedByHand(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	commit(r.Repo, files{"a.txt": "pat\n"})
	first := r.land("sent_back", id).GetFollowUp()
	bustest.Must(r.tasks.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: r.person, Id: first, Status: "canceled"}))

	second := r.land("sent_back", id).GetFollowUp()
	bustest.Equal(t, r.task(second).GetStatus(), "pending")

	commit(r.Repo, files{"a.txt": "ada\n"})
	r.land("landed", id)
	bustest.Equal(t, r.task(second).GetStatus(), "canceled")
}

func TestChangedInstructionsHoldWorkUntilSeenOrForced(t *testing.T) {
	r := newRig(t)
	seen := r.done("Seen", files{"c.txt": "c\n"})
	forced := r.done("Forced", files{"d.txt": "d\n"})
	r.ledger.unseen.Store(true)

	item := r.land("held held", seen, forced)
	contains(t, item.GetReason(), "AGENTS.md changed", "--force")
	contains(t, r.bus.Mail(bustest.As("ada")), "+Use tabs.")

	r.ask(&coordv1.LandRequest{Names: []string{forced}, Force: true}, "landed")
	r.ledger.unseen.Store(false)
	r.service.ContextSeen()
	r.awaitLanded(seen)
	bustest.Equal(t, r.subjects(), "Forced|Seen")
}

func TestCancelTakesOutWhatWaitsBehind(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	dependent := r.complete(r.send("Build on it", id), r.work("main", files{"c.txt": "c\n"}))
	r.Write("a.txt", "pat\n")
	r.Git("branch", "release")
	r.land("waiting queued", dependent)
	r.refuses(&coordv1.LandRequest{Names: []string{id}, Onto: "release"}, errcode.Conflict, "--cancel")

	req := &coordv1.CancelLandingRequest{Names: []string{id[:8]}}
	bustest.Equal(t, statesOf(bustest.Must(r.client.CancelLanding(t.Context(), req)).GetLandings()), "canceled canceled")
	_, err := r.client.CancelLanding(t.Context(), req)
	bustest.Fails(t, err, errcode.NotFound, "is queued")
	r.restart()
	bustest.Equal(t, statesOf(r.list()), "ready ready")

	r.ask(&coordv1.LandRequest{Names: []string{dependent}, Onto: "release"}, "landed landed")
	bustest.Equal(t, r.Git("show", "release:a.txt"), "ada\n")
	bustest.Equal(t, r.subjects(), "")
}

func TestADeletedAgentIsFoundByItsTasksAndItsBranch(t *testing.T) {
	r := newRig(t)
	work := r.work("main", files{"a.txt": "task\n"})
	work.Branch = "fleet/ada"
	r.complete(r.send("Change a"), work)
	commit(r.Repo, files{"b.txt": "pat\n"})
	r.desk.Git("merge", "-q", "--no-edit", "main")
	r.Git("branch", "fleet/ada", commit(r.desk, files{"a.txt": "rest\n"}))
	commit(r.Repo, files{"b.txt": "pat again\n"})

	r.land("landed landed", "Ada")

	bustest.Equal(t, r.subjects(), "Save work|Save work|Change a|Land the work of Ada")
	bustest.Equal(t, r.read("a.txt")+r.read("b.txt"), "rest\npat again\n")
	bustest.Equal(t, r.Git("branch", "--list", "fleet/ada"), "")
	resp := bustest.Must(lastOf(r.open(&coordv1.LandRequest{Names: []string{"ada"}})))
	bustest.Equal(t, statesOf(resp.GetLandings()), "no_change")
	bustest.Equal(t, resp.GetAllLanded(), true)
}
