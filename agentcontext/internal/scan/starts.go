package scan

// This file goes through the starts of each editor that can differ from each other.

import (
	"path"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// anyFolder is the made-up name that stands for each folder without settings.
	anyFolder = ".coord-any-folder"
	// maxLaunchFolders bounds the folders whose settings are read for one editor.
	maxLaunchFolders = 256
)

// findPortableExtras adds the files to which the repository's own settings lead. They are in the
// workspace hash whatever the user's settings make of them.
func (s *scanner) findPortableExtras() {
	for _, e := range editors.All() {
		for _, folder := range s.foldersWithSettings(e, repositoryFiles) {
			from := settings{scanner: s, start: loadrules.Start{Editor: e, Dir: folder}, sight: repositoryFiles}
			for _, place := range from.setup().Places {
				s.findExtra(from, place)
			}
		}
	}
}

// applySettings finds what each start of each editor reads beside its usual places, and notes on the
// rows how it departs from its usual rules.
func (s *scanner) applySettings() {
	for _, e := range editors.All() {
		folders := s.foldersWithSettings(e, allFiles)
		for _, env := range s.environmentsOf(e) {
			root := s.settingsOf(loadrules.Start{Editor: e, Dir: ".", Environment: env})
			folders = s.withOtherFolders(folders, root.setup().OtherFolders)
			for _, folder := range folders {
				s.recordStart(loadrules.Start{Editor: e, Dir: path.Join(folder, anyFolder), Environment: env})
				s.recordStart(loadrules.Start{Editor: e, Dir: folder, Environment: env})
			}
		}
	}
}

// environmentsOf returns the distinct environments of an editor, the plain one first.
func (s *scanner) environmentsOf(e *editors.Editor) []editors.Environment {
	all := []editors.Environment{nil}
	for _, env := range s.Environments {
		all = append(all, env.For(e))
	}
	slices.SortFunc(all, slices.Compare)
	return slices.CompactFunc(all, slices.Equal)
}

// foldersWithSettings returns the root and the folders that hold one of an editor's settings files.
// Each comes before those below it.
func (s *scanner) foldersWithSettings(e *editors.Editor, sight sight) []string {
	folders := []string{"."}
	for _, folder := range s.search.withSettings {
		from := settings{scanner: s, start: loadrules.Start{Editor: e, Dir: folder}, sight: sight}
		if slices.ContainsFunc(e.Context.SettingsFiles, from.Exists) {
			folders = append(folders, folder)
		}
	}
	return s.limitFolders(folders)
}

// withOtherFolders adds those of some absolute folders that are in the checkout.
func (s *scanner) withOtherFolders(folders, others []string) []string {
	for _, other := range others {
		if rel := s.relative(other); filepath.IsLocal(rel) && !slices.Contains(folders, rel) {
			folders = append(folders, rel)
		}
	}
	slices.Sort(folders[1:])
	return s.limitFolders(folders)
}

func (s *scanner) limitFolders(folders []string) []string {
	if len(folders) <= maxLaunchFolders {
		return folders
	}
	s.warn("an editor has settings in more than 256 folders, which is the limit; the rest are not read")
	return folders[:maxLaunchFolders]
}

// recordStart adds a use to each row for which the uses so far do not say what this start makes of it.
func (s *scanner) recordStart(start loadrules.Start) {
	if s.ctx.Err() != nil {
		return
	}
	effects := s.effectsOf(start)
	known := start.Effects()
	folder := start.Dir
	if path.Base(folder) == anyFolder {
		folder = path.Dir(folder)
	}
	for _, r := range s.Rows {
		if effect := effects[r.Id]; effect != known(r) && !proto.Equal(effect, known(r)) {
			r.Uses = append(r.Uses, &coordv1.ResourceUse{
				Client:      start.Editor.Name,
				Environment: start.Environment.Key(),
				LaunchDir:   validUTF8(folder),
				Exact:       folder == start.Dir,
				Effect:      effect,
			})
		}
	}
}
