package loadrules

import (
	"slices"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Start is one way to start an editor in a checkout.
type Start struct {
	Editor *editors.Editor
	// Dir is the launch folder, relative to the checkout.
	Dir string
	// Environment may have the variables of other editors too.
	Environment editors.Environment
}

// Effects returns a function that gives what the editor's settings make of a row in this start,
// or nil if its usual rules hold.
func (s Start) Effects() func(*coordv1.Resource) *coordv1.SettingsEffect {
	key := s.Environment.For(s.Editor).Key()
	return func(r *coordv1.Resource) *coordv1.SettingsEffect {
		for _, use := range slices.Backward(r.Uses) {
			fitsDir := use.LaunchDir == s.Dir || !use.Exact && isWithin(s.Dir, use.LaunchDir)
			fitsEnvironment := use.Environment == "" || use.Environment == key
			if use.Client == s.Editor.Name && fitsDir && fitsEnvironment {
				return use.Effect
			}
		}
		return nil
	}
}
