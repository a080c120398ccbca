package fleet

import (
	"strings"
	"unicode"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	maxNameLength = 20
	maxTextBytes  = 1 << 20
)

// CheckName allows no character that has a meaning in a path, a URL or a tmux format.
func CheckName(name string) error {
	isForbidden := func(r rune) bool {
		return r > unicode.MaxASCII || (r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r))
	}
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, isForbidden) {
		return errcode.Invalid.Errorf(
			`the agent name %.40q is not 1 to %d letters, digits and hyphens; use one such as "api-2"`, name, maxNameLength)
	}
	return nil
}

// checkSpec accepts a request with no spec, whose agent waits for work.
func checkSpec(req *coordv1.CreateFleetAgentRequest) error {
	switch {
	case req.GetSpec() != "":
		return checkText("spec", req.GetSpec(), "\t\r\n")
	case len(req.GetDependsOn()) > 0:
		return errcode.Invalid.Errorf("only a task can wait for other tasks; give the agent a spec")
	}
	return nil
}

// checkText refuses an empty or huge text, and any control character but those allowed.
// What names the text in the error.
func checkText(what, text, allowed string) error {
	if len(text) > maxTextBytes {
		return errcode.TooLarge.Errorf("the %s is over the limit of 1 MiB; put it in a file and give the path", what)
	}
	if strings.TrimSpace(text) == "" {
		return errcode.Invalid.Errorf("the %s is empty; say what the agent should do", what)
	}
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune(allowed, r) {
			return errcode.Invalid.Errorf("the %s holds the control character %q; take it out", what, r)
		}
	}
	return nil
}
