package seen_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/rpc/seen"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestCheck(t *testing.T) {
	task := &coordv1.Task{
		Status:        "in_progress",
		AssignedAgent: new("ann"),
		Attempts:      2,
		CreatedAt:     1798761600123,
		DependsOn:     []string{"a", "b"},
		Work:          &coordv1.Work{Commit: "c0ffee", Base: "ba5e"},
	}
	for saw, want := range map[string]string{
		``: "",
		`{"status":"in_progress","assigned_agent":"ann","attempts":2}`: "",
		`{"created_at":1798761600123,"depends_on":["a","b"]}`:          "",
		`{"work":{"commit":"c0ffee"}}`:                                 "",
		`{"landing":null,"landed":"","note":null}`:                     "",

		`{"status":"pending","assigned_agent":null}`: `assigned agent is now "ann", status is now "in_progress"`,
		`{"attempts":1}`:                 "attempts is no longer the same",
		`{"created_at":1798761600122}`:   "created at is no longer the same",
		`{"depends_on":["a"]}`:           "depends on is no longer the same",
		`{"work":{"commit":"decaf"}}`:    `work commit is now "c0ffee"`,
		`{"work":null}`:                  "work is no longer the same",
		`{"landing":{"state":"queued"}}`: "landing is now empty",
	} {
		err := seen.Check(&coordv1.Caller{Seen: &coordv1.Json{Text: saw}}, "task 1", task)
		if want == "" {
			if err != nil {
				t.Errorf("%s is refused: %v", saw, err)
			}
			continue
		}
		if errcode.Of(err) != errcode.Conflict || !strings.HasSuffix(err.Error(), "nothing was done: "+want) {
			t.Errorf("%s: got %v, want a conflict that ends in %s", saw, err, want)
		}
	}
}

func TestWhatWasSeenIsAnObject(t *testing.T) {
	err := seen.Check(&coordv1.Caller{Seen: &coordv1.Json{Text: `"pending"`}}, "task 1", &coordv1.Task{})
	if errcode.Of(err) != errcode.Invalid {
		t.Errorf("got %v, want it called invalid", err)
	}
}
