//go:build e2e && linux

package editors_test

// This file has the twelve tasks of the night, and what goes wrong in each.

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/agentcoord/coord/e2e/editors/model"
)

const (
	// limitLasts is the time from the last answer before the usage limit to its reset.
	limitLasts = 10 * time.Second
	newRule    = "Quote each variable."
	lastResult = "That was the last task."
)

// A job is a task as the lead plans it.
type job struct {
	title string
	// target is a role, or anyone.
	target string
	after  []*job
	// files are those that its commit changes, in order.
	files string
	chat  *model.Chat
}

// plan adds a job, whose model takes the steps.
func (n *night) plan(j job, steps ...model.Step) *job {
	j.chat = n.w.Model.ScriptTask(steps...)
	n.jobs = append(n.jobs, &j)
	return &j
}

// function returns the job of writing a function and its test.
func function(name, target string, after ...*job) job {
	return job{title: "Write " + name, target: target, after: after, files: name + ".sh " + name + "_test.sh"}
}

// define writes a function that prints its name. Its test passes only with the functions that it needs.
func define(name string, needs ...string) model.Step {
	var test strings.Builder
	for _, f := range append(needs, name) {
		fmt.Fprintf(&test, `. ./%s.sh; [ "$(%[1]s)" = %[1]s ] || exit 1; `, f)
	}
	return model.Shell(fmt.Sprintf(`echo '%s() { echo %[1]s; }' > %[1]s.sh; echo '%s' > %[1]s_test.sh`, name, &test))
}

// planJobs scripts the workers' side of the night.
func (n *night) planJobs() {
	greet := n.plan(function("greet", "anyone"), define("greet"), complete())
	count := n.plan(function("count", "gemini"), define("count"), complete())
	upper := n.plan(function("upper", "opencode"), define("upper"), complete())

	welcome := n.planUsageLimit(greet)
	leave := n.planRedCheck(greet)
	repeat := n.planKilledEditor(count)
	shout := n.planConflict(upper)
	banner := n.planChangedRules(shout)
	report := n.plan(function("report", "anyone", welcome, leave, repeat),
		define("report", "welcome", "leave", "repeat"),
		complete().After(n.w.KillDaemon),
	)
	n.plan(function("main", "anyone", banner, report), define("main", "banner", "report"), completeWith(lastResult))

	// An agent looks at its context when it is told to, as a real model would.
	n.w.Model.Whenever(func(req model.Request) bool {
		told := max(strings.LastIndex(req.Text, "Your context is stale"), strings.LastIndex(req.Text, "is held"))
		return told > strings.LastIndex(req.Text, `aggregate_hash`)
	}, model.Call("get_context", nil))
}

// planUsageLimit has Codex meet a 429 with its work half done.
func (n *night) planUsageLimit(greet *job) (welcome *job) {
	welcome = n.plan(function("welcome", "codex", greet))
	welcome.chat.Then(define("welcome", "greet").After(func() {
		reset := time.Now().Add(limitLasts)
		refusals := 0
		holds := func(model.Request) bool {
			refusals++
			return refusals == 1 || time.Now().Before(reset) // On a slow machine the first request comes late.
		}
		welcome.chat.Then(model.UsageLimit(reset).While(holds), complete())
	}))
	return welcome
}

// planRedCheck has a worker write a wrong function, and mend it once the check's output has come.
func (n *night) planRedCheck(greet *job) *job {
	return n.plan(function("leave", "anyone", greet),
		define("leave", "greet"),
		model.Shell("echo 'leave() { echo stay; }' > leave.sh"),
		complete(),
		define("leave", "greet").When("FAIL leave_test.sh"),
		complete(),
	)
}

// planKilledEditor kills Claude Code while it waits for the model. The last step answers only a
// conversation that holds the output of a command from before the kill.
func (n *night) planKilledEditor(count *job) *job {
	return n.plan(function("repeat", "claude", count),
		define("repeat", "count"),
		model.Shell("echo written $((6 * 7))"),
		model.Hang().After(func() {
			n.awaitInTranscript("written 42")
			n.w.KillEditor("ann", "claude")
		}),
		complete().When("written 42"),
	)
}

// planConflict has two workers change one line of the README. The second is sent back, and merges the two.
func (n *night) planConflict(upper *job) (shout *job) {
	awaitRival, rivalBegins := n.pause()
	shout = n.plan(job{title: "List shout", target: "anyone", after: []*job{upper}, files: "README shout.sh shout_test.sh"},
		define("shout", "upper").After(awaitRival),
		model.Shell("echo 'Functions: shout' > README"),
		complete(),
	)
	n.plan(job{title: "List whisper", target: "anyone", after: []*job{upper}, files: "README whisper.sh whisper_test.sh"},
		define("whisper", "upper").After(rivalBegins),
		model.Shell("echo 'Functions: whisper' > README"),
		complete().After(func() { n.awaitOnMain("List shout") }),
	)
	n.followUp = n.w.Model.ScriptTaskWith("This task carries that work",
		model.Shell("echo 'Functions: shout whisper' > README"),
		complete(),
	)
	return shout
}

// planChangedRules lands a change of AGENTS.md while another worker is in the middle of a task.
func (n *night) planChangedRules(shout *job) (banner *job) {
	awaitBanner, bannerBegins := n.pause()
	n.plan(job{title: "Add a rule", target: "anyone", after: []*job{shout}, files: "AGENTS.md"},
		model.Shell("echo '"+newRule+"' >> AGENTS.md").After(awaitBanner),
		complete(),
	)
	return n.plan(function("banner", "anyone", shout),
		define("banner", "shout").After(bannerBegins),
		complete().After(func() { n.awaitOnMain("Add a rule") }),
	)
}

// scriptLead has the lead create the workers, send the jobs, and end its own task after the last.
func (n *night) scriptLead() {
	for _, wk := range nightWorkers {
		n.lead.Then(model.Call("create_agent", model.Args{"name": wk.name, "role": wk.role}))
	}

	sentID := regexp.MustCompile(`"task_id":"([^"]+)","trace_id"`)
	places := map[*job]int{}
	for i, j := range n.jobs {
		places[j] = i
		n.lead.Then(model.CallWith("send_task", func(req model.Request) model.Args {
			sent := sentID.FindAllStringSubmatch(req.Text, -1)
			if len(sent) != i {
				n.t.Errorf("the lead has the ids of %d tasks, and has sent %d", len(sent), i)
				return nil
			}
			dependencies := []string{}
			for _, before := range j.after {
				dependencies = append(dependencies, sent[places[before]][1])
			}
			task := model.Args{"title": j.title, "description": j.chat.Prompt + "."}
			return model.Args{"target": j.target, "task": task, "depends_on": dependencies}
		}))
	}
	n.lead.Then(model.Call("show_usage", nil).When(lastResult), complete())
}
