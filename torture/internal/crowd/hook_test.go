package crowd

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/torture/internal/check"
)

func TestAHooksMailIsRecordedEvenIfItIsKilled(t *testing.T) {
	text := modeltext.Block([]*coordv1.Message{
		{Id: "m-1", From: "al", Text: "two\nlines"},
		{Id: "m-2", From: "bo", Room: "general", Redelivered: true, Text: "the start", NextOffset: 9},
	}, 1000)
	reply, err := json.Marshal(object{"decision": "block", "reason": text})
	if err != nil {
		t.Fatal(err)
	}
	mail := []check.Mail{
		{ID: "m-1", From: "al", Text: "two\nlines"},
		{ID: "m-2", From: "bo", Redelivered: true, Text: "the start", Cut: true},
	}

	for name, test := range map[string]struct {
		stdout []byte
		stderr string
		killed bool
		want   check.Call
	}{
		"no mail":            {want: check.Call{Outcome: check.Done}},
		"mail":               {stdout: reply, want: check.Call{Outcome: check.Done, Mail: mail}},
		"a failure":          {stderr: "oops", want: check.Call{Outcome: check.Failed, Text: "oops"}},
		"killed after mail":  {stdout: reply, killed: true, want: check.Call{Outcome: check.Done, Text: "killed", Mail: mail}},
		"killed as it wrote": {stdout: reply[:9], killed: true, want: check.Call{Outcome: check.Unanswered, Text: "killed"}},
	} {
		var got check.Call
		if err := recordHook(&got, test.stdout, test.stderr, test.killed); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, test.want)
		}
	}
}
