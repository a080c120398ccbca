package mcpbridge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestATasksCodeStaysWithinAResult(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é\x1b\"", 3000)
	task := &coordv1.Task{
		Follows:     "earlier",
		Description: "Mend that.\n" + long,
		CodeNote:    long,
		Work:        &coordv1.Work{Commit: "c1", Files: slices.Repeat([]string{"some/file.go"}, 1000), MoreFiles: 5},
		Check:       &coordv1.Check{State: "failed", Reason: long, Output: long + "FAIL"},
		Landing:     &coordv1.Landing{State: "waiting", Reason: long},
		Parties:     &coordv1.TaskParties{SenderId: "secret"},
	}
	encoded := taskFields(task).appendJSON(nil)
	if len(encoded) > resultBudget || strings.Contains(string(encoded), "secret") {
		t.Errorf("got %d bytes: %s", len(encoded), encoded)
	}

	var got struct {
		Description string
		Cut         []string
		Check       struct{ Output string }
		Work        struct {
			Files     []string
			MoreFiles int `json:"more_files"`
		}
	}
	if err := json.Unmarshal(encoded, &got); err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(got.Description, "Mend that.\n") || !strings.HasSuffix(got.Check.Output, "FAIL") {
		t.Errorf("want the start of the description and the end of the output, got %s", encoded)
	}
	if total := len(got.Work.Files) + got.Work.MoreFiles; total != 1005 {
		t.Errorf("got %d files in all, want 1005", total)
	}
	if cut := fmt.Sprint(got.Cut); cut != "[code_note work check landing description]" {
		t.Errorf("cut = %s", cut)
	}
	for _, name := range got.Cut {
		if !slices.Contains(longTaskFields(), name) || encodeTask(task)[name] == nil {
			t.Errorf("fetch_status cannot give %s", name)
		}
	}
}
