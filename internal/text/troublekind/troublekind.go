// Package troublekind names what can keep an agent of a fleet from working, for the fleet that
// finds it, the bus that keeps it and the overview that shows it.
package troublekind

// These are the kinds of trouble.
const (
	// Waiting is that the agent's pane needs a person, as at a dialog.
	Waiting = "waiting"
	// Held is that its task cannot be handed over.
	Held = "held"
	// Budget is that a budget of tokens keeps work from it.
	Budget = "budget"
	// Stopped is that it was stopped on purpose.
	Stopped = "stopped"
	// Exited is that its command has ended in another way, as at a reboot.
	Exited = "exited"
	// Failed is that its command cannot be kept running.
	Failed = "failed"
)
