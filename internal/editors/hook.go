package editors

import "slices"

// Hook ties one of an editor's events to its meaning.
type Hook struct {
	// Event is the editor's name for it.
	Event string
	Kind  Kind
	// Matcher narrows it to some tools or notifications.
	Matcher string
	// Channel is how a reply's text gets to the model.
	Channel Channel
	// Waits says that the event also starts `coord hook NAME --wait`.
	Waits bool
	// Fails says that the event reports an error of the model's API.
	Fails bool
}

// Kind is what happened, whichever editor reports it.
type Kind string

// The kinds. An event that coord does not listen to has the empty kind.
const (
	Start      Kind = "start"       // A conversation began, or lost its memory.
	Prompt     Kind = "prompt"      // A turn begins.
	BeforeTool Kind = "before_tool" // A tool is about to run, and can be denied.
	AfterTool  Kind = "after_tool"  // A tool ran.
	Waiting    Kind = "waiting"     // A dialog waits for the person.
	Retrying   Kind = "retrying"    // After a failure the editor waits to try again; with none, it does so now.
	Stop       Kind = "stop"        // The turn is about to end, and can be kept going.
	Idle       Kind = "idle"        // The turn is over, as after an interrupt or a failure.
	End        Kind = "end"         // The conversation closed.
)

// IsFinalEnd reports whether an [End] for that reason is the editor's last event.
// After any other, a [Start] follows.
func IsFinalEnd(reason string) bool { return reason != "clear" && reason != "resume" }

// Channel is the way by which a hook's text gets to the model.
type Channel int

const (
	// Mute means that the text does not get there, so such a hook must take no mail.
	Mute Channel = iota
	// AsContext means that the editor marks the text as coming from a hook.
	AsContext
	// AsUser means that the text looks typed by the user, so it must not hold a peer's words.
	AsUser
)

var channelWords = [...]string{Mute: "", AsContext: "context", AsUser: "user"}

// String returns the word for c in a request.
func (c Channel) String() string { return channelWords[c] }

// ParseChannel undoes [Channel.String]. A word that it does not know is [Mute].
func ParseChannel(word string) Channel {
	if i := slices.Index(channelWords[:], word); i >= 0 {
		return Channel(i)
	}
	return Mute
}

// HookLayout is how an editor spells its list of hooks.
type HookLayout int

const (
	// Grouped is {"hooks":{EVENT:[{"matcher":…,"hooks":[{"type":"command","command":…}]}]}}.
	Grouped HookLayout = iota
	// GroupedPlugin is [Grouped], in hooks/ of a folder that holds a plugin.json.
	GroupedPlugin
	// Flat is {"version":1,"hooks":{EVENT:[{"type":"command","command":…}]}}.
	Flat
	// Script is a JavaScript module, which the editor's HookScript writes.
	Script
)

// ScriptHeader begins every release of a [Script], and tells it from a user's file.
const ScriptHeader = "// Written by `coord init`"

// borrowedHooks describes an editor that also runs another editor's hooks.
type borrowedHooks struct {
	// from is the editor that the hooks were set up for.
	from *Editor
	// isOwnInput reports whether a hook's input comes from the borrower.
	isOwnInput func(in *hookInput) bool
}
