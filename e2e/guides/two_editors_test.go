//go:build e2e && linux

package guides

import (
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

func TestTwoEditors(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		r := newReader(t, w, "pat")
		r.trustAfterInit("claude", "codex")

		const (
			question = "Please review greet.sh"
			review   = "greet.sh needs a default for a missing name"
		)
		r.answer("Join coord as reviewer",
			model.Call("join", model.Args{"agentId": "reviewer"}),
			model.Shell("cat greet.sh").When(question),
			model.Call("send_message", model.Args{"to": "builder", "text": review}).When("Hello, $1"),
		)
		r.answer("Join coord as builder",
			model.Call("join", model.Args{"agentId": "builder"}),
			model.Call("reserve_files", model.Args{"paths": []string{"greet.sh"}, "reason": "writing it"}),
			model.Shell(`echo 'echo "Hello, $1"' > greet.sh`),
			model.Call("send_message", model.Args{"to": "reviewer", "text": question}),
			model.Shell(`echo 'echo "Hello, ${1:-world}"' > greet.sh`).When(review),
			model.Call("request_approval", model.Args{"reason": "Commit greet.sh?"}),
			model.Shell("git add greet.sh && git commit -m 'Add greet.sh'").When("Go ahead"),
			model.Call("release_files", nil),
		)
		r.follow("two-editors.md")
	})
}
