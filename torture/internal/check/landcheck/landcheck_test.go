package landcheck

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// soundScript makes a repository in which task a has landed, and task b has completed and waits for
// the person's file. It prints the start, a's work, a's landing and b's work.
const soundScript = `set -e
git init -q -b main
echo committed > desk
git add desk
git commit -qm Start
git rev-parse HEAD
work() {
	git checkout -q --detach
	echo $1 > job-$1
	git add job-$1
	git commit -qm Work
	git update-ref refs/coord/tasks/$1/commit HEAD
	git rev-parse HEAD
	git checkout -q main
}
work a
git cherry-pick -n refs/coord/tasks/a/commit
git commit -qm Land -m 'Coord-Task: a'
git rev-parse HEAD
work b
echo edited > desk
`

// A scene is the end of a run.
type scene struct {
	*testing.T

	journal Journal
	tasks   Tasks
	repo    Repository
}

func soundScene(t *testing.T) *scene {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	s := &scene{T: t, repo: Repository{Dir: t.TempDir(), Env: env, Check: "[ ! -e red ]"}}
	commits := strings.Fields(s.run(soundScript))
	s.repo.Start = commits[0]
	s.tasks = Tasks{
		"a": {ID: "a", Status: "completed", Work: commits[1], Landed: commits[2]},
		"b": {ID: "b", Status: "completed", Work: commits[3], Landing: "waiting"},
	}

	uncommitted, err := s.repo.Uncommitted(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s.journal = Journal{
		Jobs:        []Job{{Task: "a", File: "job-a"}, {Task: "b", File: "job-b", Obstructed: true}},
		Completed:   []string{"a", "b"},
		Uncommitted: uncommitted,
	}
	return s
}

func (s *scene) run(script string) string {
	out, err := s.repo.command(s.Context(), "sh", "-c", script).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func TestJudgeNamesWhatIsBroken(t *testing.T) {
	run := func(script string) func(*scene) { return func(s *scene) { s.run(script) } }
	change := func(id string, edit func(*scene, *Task)) func(*scene) {
		return func(s *scene) {
			task := s.tasks[id]
			edit(s, &task)
			s.tasks[id] = task
		}
	}
	const commitRed = "touch red && git add red && git commit -qm Red"

	for name, c := range map[string]struct {
		harm func(*scene)
		want Guarantee
	}{
		"nothing":                  {func(*scene) {}, ""},
		"work on a branch alone":   {run("git branch fleet/b refs/coord/tasks/b/commit && git update-ref -d refs/coord/tasks/b/commit"), Reachable},
		"another's work":           {change("b", func(s *scene, b *Task) { b.Work = s.tasks["a"].Work }), Reachable},
		"a forgotten completion":   {func(s *scene) { s.journal.Completed = []string{"c"} }, Reachable},
		"a second trailer":         {run("git commit -q --allow-empty -m Again -m 'Coord-Task: a'"), Once},
		"a second change":          {run("git rm -q job-a && git commit -qm Undo"), Once},
		"a landing that never was": {change("b", func(s *scene, b *Task) { b.Landed = s.tasks["a"].Landed }), Once},
		"work that is left":        {func(s *scene) { s.journal.Jobs[1].Obstructed = false }, Once},
		"a red tip":                {run(commitRed), Green},
		"a red commit, taken off":  {run(commitRed + " && git reset -q --keep HEAD~"), Green},
		"work that is left on a red target": {func(s *scene) {
			s.run(commitRed)
			s.journal.Jobs[1].Obstructed = false
		}, Green},
		"an edit that is changed":  {run("echo other > desk"), Untouched},
		"an edit that is staged":   {run("git add desk"), Untouched},
		"an edit that is swept in": {run("git commit -qam Sweep"), Untouched},
		"a file left behind":       {run("touch half"), Untouched},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := soundScene(t)
			c.harm(s)
			violations, err := Judge(t.Context(), &s.journal, s.tasks, s.repo)
			if err != nil {
				t.Fatal(err)
			}
			var want []Guarantee
			if c.want != "" {
				want = append(want, c.want)
			}
			if !slices.Equal(Broken(violations), want) {
				t.Errorf("found %q, want violations of %q", violations, want)
			}
		})
	}
}

func TestOutstandingLeavesOutOnlyWhatCannotLand(t *testing.T) {
	tasks := Tasks{
		"landed":     {Status: "completed", Landed: "c0ffee"},
		"on top":     {Status: "completed", BuildsOn: "obstructed"},
		"obstructed": {Status: "completed"},
		"behind":     {Status: "completed"},
		"open":       {Status: "pending"},
		"ready":      {Status: "completed"},
		"given up":   {Status: "completed", FollowUp: "1"},
		"1":          {Status: "completed", FollowUp: "2"},
		"2":          {Status: "completed", FollowUp: "3"},
		"3":          {Status: "completed", Landing: "waiting"},
	}
	jobs := []Job{
		{Task: "landed"},
		{Task: "on top"},
		{Task: "obstructed", Obstructed: true},
		{Task: "behind", After: "obstructed"},
		{Task: "open", After: "obstructed"},
		{Task: "ready", After: "landed"},
		{Task: "given up"},
		{Task: "lost"},
	}

	var got []string
	for _, j := range tasks.Outstanding(jobs) {
		got = append(got, j.Task)
	}
	if want := []string{"open", "ready", "lost"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
