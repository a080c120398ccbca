package mcpbridge

import (
	"regexp"
	"testing"
)

func TestAHolderHearsOfTheCheckAndALeadReadsTheWork(t *testing.T) {
	m := newMachine(t)
	m.Write(".coord.toml", "[land]\ncheck = 'if [ -e bad ]; then cat bad; exit 1; fi'\n")
	m.Run("fleet", "trust", "--all")
	lead := connect(t, m.dial(), Options{Bound: "lead", Sets: Core | Fleet, Environ: m.Vars})
	sent := lead.call("send_task", `{"target":"anyone","task":{"description":"Write it"}}`)
	id := `"task_id":"` + regexp.MustCompile(`[0-9a-f-]{36}`).FindString(sent) + `"`
	lead.call("claim_task", `{`+id+`}`)
	lead.call("show_diff", `{`+id+`}`, `"files_changed":0`)

	m.Write("bad", "all wrong\n")
	m.Git("add", "bad")
	m.Git("commit", "-q", "-m", "Write it")
	lead.call("update_task", `{`+id+`,"status":"completed"}`, `"ok":false`, "the check has failed", "all wrong")
	lead.call("show_diff", `{`+id+`}`, `+all wrong`)

	m.Git("mv", "bad", "good")
	m.Git("commit", "-q", "-m", "Mend it")
	lead.call("update_task", `{`+id+`,"status":"completed"}`, `"ok":true`, `"status":"completed"`)
	lead.call("show_diff", `{`+id+`,"stat":true}`, `"path":"good"`, `"added":1`)
	lead.fails("show_diff", `{}`, "either")
}
