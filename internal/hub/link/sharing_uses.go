package link

// This file strips what editors' settings make of the shared resources of all that names something private.

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/context/loadrules"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// filterUses removes the starts in private folders and those with variables, which a hub never shows,
// and from the others the names of private files.
func (s sharing) filterUses(ctx context.Context, root string, shared []*coordv1.Resource, isPrivate func(id string) bool) error {
	folders := map[string]bool{}
	places := map[string]bool{} // those in settings that have a shared resource
	for _, r := range shared {
		r.Uses = slices.DeleteFunc(r.Uses, func(use *coordv1.ResourceUse) bool { return use.GetEnvironment() != "" })
		for _, use := range r.GetUses() {
			folders[use.GetLaunchDir()] = true
			places[use.GetEffect().GetPlace()] = true
		}
	}
	privateFolders, err := s.privateFolders(ctx, root, folders)
	if err != nil {
		return err
	}

	isPrivatePlace := func(place string) bool { return !places[place] && loadrules.Find(place) == nil }
	for _, r := range shared {
		r.Uses = slices.DeleteFunc(r.Uses, func(use *coordv1.ResourceUse) bool { return privateFolders[use.GetLaunchDir()] })
		for _, use := range r.GetUses() {
			if effect := use.GetEffect(); effect != nil {
				effect.HiddenBy = slices.DeleteFunc(effect.HiddenBy, isPrivatePlace)
				effect.MoreImports = slices.DeleteFunc(effect.MoreImports, isPrivate)
				maps.DeleteFunc(effect.SkippedImports, func(id, _ string) bool { return isPrivate(id) })
			}
		}
	}
	return nil
}

// privateFolders returns those of some folders in the checkout whose names must not be on the hub.
func (s sharing) privateFolders(ctx context.Context, root string, folders map[string]bool) (map[string]bool, error) {
	var candidates []*coordv1.Upload
	for folder := range folders {
		if folder != "." {
			candidates = append(candidates, &coordv1.Upload{Id: folderPrefix + folder})
		}
	}
	items, err := s.privateItems(ctx, root, candidates)
	private := map[string]bool{}
	for folder := range folders {
		private[folder] = items[item{id: folderPrefix + folder}]
	}
	return private, err
}

// folderPrefix makes the path of a folder look like the id of a resource.
const folderPrefix = "folder:"
