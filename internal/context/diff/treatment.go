package diff

// This file finds the resources that are unchanged themselves, and that an editor treats differently.

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// treatmentDetails says how the treatment of an unchanged resource has changed. Either side may be nil.
func (c comparison) treatmentDetails(before, after *coordv1.Resource) []string {
	switch {
	case before == nil || after == nil:
		return nil
	case c.editor != nil:
		return slices.Concat(c.cutDetails(after), c.switchDetails(before, after))
	case c.settings && !c.forEditor:
		return settingsDetails(before, after)
	}
	return nil
}

func (c comparison) cutDetails(r *coordv1.Resource) []string {
	switch kept := c.to.keptBytes[r.Id]; kept {
	case c.from.keptBytes[r.Id]:
		return nil
	case 0:
		return []string{c.editor.Title + " now loads all of it"}
	default:
		return []string{fmt.Sprintf("%s now loads its first %d bytes", c.editor.Title, kept)}
	}
}

// switchDetails names the servers of a config that the editor's settings have switched on or off.
func (c comparison) switchDetails(before, after *coordv1.Resource) []string {
	wasOff := serversOff(c.from.effectOn(before))
	isOff := serversOff(c.to.effectOn(after))
	var lines []string
	for _, name := range unionKeys(wasOff, isOff) {
		switch {
		case !isOff[name]:
			lines = append(lines, "the server "+name+" is switched on")
		case !wasOff[name]:
			lines = append(lines, "the server "+name+" is switched off")
		}
	}
	return lines[:min(len(lines), maxDetails)]
}

func serversOff(effect *coordv1.SettingsEffect) map[string]bool {
	off := map[string]bool{}
	for name := range effect.GetSkippedServers() {
		off[name] = true
	}
	for _, name := range effect.GetDisabledServers() {
		off[name] = true
	}
	return off
}

// settingsDetails names the editors whose settings now make something else of a resource.
func settingsDetails(before, after *coordv1.Resource) []string {
	if len(before.Uses)+len(after.Uses) == 0 {
		return nil
	}
	isSame := func(a, b *coordv1.ResourceUse) bool { return proto.Equal(a, b) }
	var lines []string
	for _, e := range editors.All() {
		if !slices.EqualFunc(usesBy(e, before), usesBy(e, after), isSame) {
			lines = append(lines, fmt.Sprintf("the settings of %s treat it differently; see `coord context --client %s`",
				e.Title, e.Name))
		}
	}
	return lines
}

func usesBy(e *editors.Editor, r *coordv1.Resource) []*coordv1.ResourceUse {
	return slices.DeleteFunc(slices.Clone(r.Uses), func(use *coordv1.ResourceUse) bool { return use.Client != e.Name })
}
