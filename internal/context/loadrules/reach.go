package loadrules

// This file says which rows a narrower search would have found too.

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Edition counts the releases in which a search has come to find more. Snapshots record it.
const Edition = 1

// firstPlaces has the places of the first release in their order, each after how far it reached:
// "top", "nested" or, for one that also counted above the checkout, "above".
//
//go:embed first_places.txt
var firstPlaces string

// firstReach returns how far each of the [firstPlaces] reached, by its pattern.
var firstReach = sync.OnceValue(func() map[string]string {
	reach := map[string]string{}
	for line := range strings.Lines(firstPlaces) {
		how, pattern, _ := strings.Cut(strings.TrimSpace(line), " ")
		reach[pattern] = how
	}
	return reach
})

// FirstNestedNames returns the first components of the places that the first release sought in every folder.
// A search must still find all that they lead to, or a lock would lose rows.
func FirstNestedNames() []string {
	var names []string
	for pattern, how := range firstReach() {
		if name, _, _ := strings.Cut(pattern, "/"); how != "top" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// FoundByFirstRelease returns the ids of those rows that the first release would have found.
// Earlier is what it did find at some time, which shows the places in settings that it followed.
func FoundByFirstRelease(rows, earlier []*coordv1.Resource) map[string]bool {
	reach := firstReach()
	followed := followedPlaces(rows, snapshot.ByID(earlier))

	return withImports(rows, func(r *coordv1.Resource) bool {
		switch {
		case r.Kind == snapshot.Note || r.Kind == snapshot.Incoming || DiffersInCaseOnly(r):
			return true
		case r.Place == "":
			return slices.ContainsFunc(placesAtRoot(r), func(place string) bool { return followed[place] })
		case r.Depth > 0 || r.Scope == snapshot.User && hasUnreadFolder(earlier, r):
			return false
		case r.Folder == "" || r.Folder == ".":
			return reach[r.Place] != ""
		case folderDepth(r.Folder) < 0:
			return reach[r.Place] == "above"
		}
		return reach[r.Place] == "nested" || reach[r.Place] == "above"
	})
}

// followedPlaces returns the places in settings that have a row which is among the known ones.
func followedPlaces(rows []*coordv1.Resource, known map[string]*coordv1.Resource) map[string]bool {
	followed := map[string]bool{}
	for _, r := range rows {
		if r.Place == "" && known[r.Id] != nil {
			for _, place := range placesAtRoot(r) {
				followed[place] = !strings.HasPrefix(place, "**")
			}
		}
	}
	return followed
}

// placesAtRoot returns the places in settings that lead from the checkout's root to a row.
func placesAtRoot(r *coordv1.Resource) []string {
	var places []string
	for _, use := range r.Uses {
		if slices.Contains(use.GetEffect().GetFolders(), ".") {
			places = append(places, use.Effect.Place)
		}
	}
	return places
}

// hasUnreadFolder reports whether one of rows stands for a link or a folder on the way to r.
func hasUnreadFolder(rows []*coordv1.Resource, r *coordv1.Resource) bool {
	return slices.ContainsFunc(rows, func(folder *coordv1.Resource) bool {
		return folder.ContentHash == "" && strings.HasPrefix(r.Source, folder.Source+"/")
	})
}

// FoundWithout returns the ids of those rows that a search finds without some of their uses.
func FoundWithout(rows []*coordv1.Resource, isLeftOut func(*coordv1.ResourceUse) bool) map[string]bool {
	return withImports(rows, func(r *coordv1.Resource) bool {
		isFoundAnyway := r.Place != "" || r.Portable || r.SourcePath != "" || r.Kind == snapshot.Note || r.Kind == snapshot.Incoming
		return isFoundAnyway || slices.ContainsFunc(r.Uses, func(use *coordv1.ResourceUse) bool {
			return namesPlace(use) && !isLeftOut(use)
		})
	})
}

// LoadedOnlyIfCaseIsIgnored returns the ids of the pages such as docs/agents.md, and of what they
// import, to which nothing else leads an editor on this file system.
func LoadedOnlyIfCaseIsIgnored(rows []*coordv1.Resource) map[string]bool {
	pages := withImports(rows, DiffersInCaseOnly)
	for id := range withImports(rows, func(r *coordv1.Resource) bool {
		return r.Place != "" || slices.ContainsFunc(r.Uses, namesPlace)
	}) {
		delete(pages, id)
	}
	return pages
}

// withImports returns the ids of the rows that pick accepts, and of all that those import.
func withImports(rows []*coordv1.Resource, pick func(*coordv1.Resource) bool) map[string]bool {
	byID := snapshot.ByID(rows)
	ids := map[string]bool{}
	var add func(id string)
	add = func(id string) {
		if !ids[id] {
			ids[id] = true
			for _, imported := range byID[id].GetImports() {
				add(imported)
			}
		}
	}
	for _, r := range rows {
		if pick(r) {
			add(r.Id)
		}
	}
	return ids
}
