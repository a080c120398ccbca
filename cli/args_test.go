package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestNamesComeBeforeTheDashesAndACommandAfter(t *testing.T) {
	for line, want := range map[string]string{
		"ada":                 "ada|",
		"ada -- codex --full": "ada|codex --full",
		"-- ada":              "ada|",
		"-- ada codex":        "ada|codex",
		"":                    "|",
		"--":                  "|",
		"ada bob":             "ada bob|",
		"ada bob -- codex":    "ada bob|codex",
	} {
		cmd := new(cobra.Command)
		if err := cmd.ParseFlags(strings.Fields(line)); err != nil {
			t.Fatal(err)
		}
		names, command := splitAtDashes(cmd, cmd.Flags().Args())
		if got := strings.Join(names, " ") + "|" + strings.Join(command, " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestSendFindsItsTarget(t *testing.T) {
	for _, test := range []struct {
		name             string
		roomFlag         string
		args             []string
		wantTo, wantRoom string
		wantErr          string
	}{
		{name: "agent", args: []string{"ada", "hi"}, wantTo: "ada"},
		{name: "room", args: []string{"#ops", "hi"}, wantRoom: "#ops"},
		{name: "room flag", roomFlag: "ops", args: []string{"hi"}, wantRoom: "ops"},
		{name: "no target", args: []string{"hi"}, wantErr: "unquoted #room"},
		{name: "blank target", args: []string{" ", "hi"}, wantErr: "the target is empty"},
		{name: "two targets", roomFlag: "ops", args: []string{"ada", "hi"}, wantErr: "only the text"},
	} {
		req := &coordv1.SendRequest{Room: test.roomFlag}
		err := fillSendRequest(req, test.args)
		if !errorMatches(err, test.wantErr) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.wantErr)
		}
		if err == nil && (req.To != test.wantTo || req.Room != test.wantRoom || req.Text != "hi") {
			t.Errorf("%s: got %v", test.name, req)
		}
	}
}

func TestATaskReadsOnlyOneArgumentFromStdin(t *testing.T) {
	for _, test := range []struct{ text, payload, context string }{
		{"-", "-", ""},
		{"-", "", "-"},
		{"Review", "-", "-"},
	} {
		err := fillTaskRequest(new(coordv1.SendTaskRequest), []string{"ada", test.text}, test.payload, test.context)
		if !errorMatches(err, "only one argument") {
			t.Errorf("%q: got %v", test, err)
		}
	}
}

func TestAResultIsJSONOrElseAString(t *testing.T) {
	for arg, want := range map[string]string{
		` {"ok":true} `: `{"ok":true}`,
		`12`:            `12`,
		`say "hi"`:      `"say \"hi\""`,
		" ":             "",
	} {
		got, err := jsonOrStringArgument(arg)
		if err != nil || got.GetText() != want {
			t.Errorf("%q: got %q, %v; want %q", arg, got.GetText(), err, want)
		}
	}
}

func TestSourcePathLeavesTildeAndEmptyToTheDaemon(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for arg, want := range map[string]string{
		"":        "",
		"~":       "~",
		"~/notes": "~/notes",
		"~notes":  dir + "/~notes",
		"skills/": dir + "/skills",
	} {
		if got := sourcePath(arg); got != want {
			t.Errorf("%q: got %q, want %q", arg, got, want)
		}
	}
}
