package hooks

// This file has an editor go on after an error of its model's API.

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// goOnLine starts a limited agent's next try.
const goOnLine = modeltext.Open + " An error of the model's API cut your last turn short. Go on where you left off. " + modeltext.Close

// goOn starts the editor's next try. A [typist.Held] error says why nothing was done.
func (w *waker) goOn(ctx context.Context) error {
	if dialog := w.conv.findDialog(ctx); dialog != nil {
		return w.closeDialog(ctx, dialog)
	}
	// Tmux push types nothing for a limited agent, so this need not give way to it.
	return w.wake(ctx, goOnLine, func(ctx context.Context, pane *coordv1.Pane, line string) error {
		return typist.Target{Server: tmux.At(pane), Pane: pane.GetTarget()}.Type(ctx, line)
	})
}

// closeDialog lets the turn go on that a dialog holds up. No hook shows that, so it tells the bus.
func (w *waker) closeDialog(ctx context.Context, dialog *editors.FailureDialog) error {
	if err := w.reportForEditor(ctx, w.conv, &coordv1.HookEvent{Kind: string(editors.Retrying)}); err != nil {
		return err
	}
	f := w.conv.failures
	f.mu.Lock()
	f.isGivingUp = !dialog.Retries
	f.mu.Unlock()

	pane := w.conv.routes.GetPane()
	return tmux.At(pane).Press(ctx, pane.GetTarget(), dialog.Key)
}

// An unansweredPrompt is what a model loses if its editor drops a prompt whose request has failed.
type unansweredPrompt struct {
	text string
	// added is what hooks have added to it, such as mail.
	added     string
	hasFailed bool
}

// repeatDroppedPrompt adds to the answer to a prompt's hook what the model has lost with the prompt before.
func (f *failureWatch) repeatDroppedPrompt(ev *coordv1.HookEvent, resp *coordv1.HookResponse) {
	if !f.format.DropsPrompt || ev.GetSubagent() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := &f.unanswered

	switch kind := editors.Kind(ev.GetKind()); {
	case ev.GetFailure() != nil:
		p.hasFailed = p.text != ""
	case kind == editors.Prompt && p.hasFailed:
		p.added = strings.TrimSpace(p.added + "\n" + resp.GetText())
		resp.Text = p.added
		if strings.Contains(ev.GetText(), goOnLine) { // A person's new prompt takes the place of the old one.
			prompt := modeltext.Notice("That turn began with this prompt, which your editor has dropped:", modeltext.Quote(p.text))
			resp.Text = strings.TrimSpace(prompt + "\n" + p.added)
		} else {
			p.text = ev.GetText()
		}
		p.hasFailed = false
	case kind == editors.Prompt:
		*p = unansweredPrompt{text: ev.GetText(), added: resp.GetText()}
	case kind == editors.BeforeTool, kind == editors.AfterTool, kind == editors.Stop, kind == editors.Start:
		*p = unansweredPrompt{}
	}
}
