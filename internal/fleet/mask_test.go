package fleet_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/callenv"
	"github.com/agentcoord/coord/internal/fleet"
)

func TestOutputIsMasked(t *testing.T) {
	argv := []string{"editor", "--api-key", "from-a-flag", "--token=from-a-pair", "--model", "large-model"}
	env := callenv.Of("API_KEY=from-a-variable", "USE_AUTH=true", "PWD=/usr/bin/", "LANG=en_GB.UTF-8")
	for output, want := range map[string]string{
		"got from-a-variable, from-a-flag and from-a-pair": "got ***, *** and ***",
		"cannot reach postgres://app:hunter2@db/shop":      "cannot reach postgres://***:***@db/shop",
		"refused sk-dummydummydummy\npassword: hunter2\n":  "refused ***\npassword: ***\n",
		"true: large-model in /usr/bin/ for en_GB.UTF-8":   "true: large-model in /usr/bin/ for en_GB.UTF-8",
	} {
		if got := fleet.Mask(output, argv, env); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
