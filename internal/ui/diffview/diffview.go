// Package diffview turns a task's change into files, hunks and coloured tokens for the page.
//
// The result is data and never markup. It is bounded: a file that is binary or long is folded,
// which means that it is listed without its lines.
package diffview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxFileLines is how many changed lines a file can have, and be shown without being asked for.
	maxFileLines = 400
	// maxLines and maxFiles bound all that is so shown. A renamed file takes two of DiffWork's 100 paths.
	maxLines = 2000
	maxFiles = 50
	// highlightTime is how long one diff is highlighted. What is left by then stays plain.
	highlightTime = 2 * time.Second
)

// These are the reasons why a file is folded.
const (
	// Binary is for a file that has no lines.
	Binary = "binary"
	// Long is for a file whose lines come when its path is asked for.
	Long = "long"
	// TooLarge is for a file whose patch is more than DiffWork returns.
	TooLarge = "too_large"
)

// A Diff is the change from one commit to another.
type Diff struct {
	Base   string `json:"base"`
	Commit string `json:"commit"`
	Files  []File `json:"files"`
	// MoreFiles counts those that are not listed.
	MoreFiles int32 `json:"more_files"`
}

// A File is the change of one file.
type File struct {
	Path string `json:"path"`
	// OldPath is set if it was renamed.
	OldPath string `json:"old_path,omitempty"`
	Added   int64  `json:"added"`
	Removed int64  `json:"removed"`
	// Notes say in words what the lines do not, such as that the file is new.
	Notes []string `json:"notes,omitempty"`
	// Folded says why it has no hunks, if it is folded.
	Folded string `json:"folded,omitempty"`
	Hunks  []Hunk `json:"hunks,omitempty"`
}

// Load returns the diff that req asks for. If req names paths, no file is folded for being long.
func Load(ctx context.Context, work coordv1.DRPCWorkServiceClient, req *coordv1.DiffWorkRequest) (*Diff, error) {
	resp, err := work.DiffWork(ctx, req)
	if err != nil {
		return nil, err
	}
	shown := resp.GetFiles()
	patch := resp
	if len(req.GetPaths()) == 0 {
		shown = shortFiles(shown)
		if resp.GetTruncated() && len(shown) > 0 {
			// A huge file must not crowd out the short ones that follow it.
			narrow := proto.CloneOf(req)
			narrow.Paths = pathsOf(shown)
			patch, err = work.DiffWork(ctx, narrow)
			if err != nil {
				return nil, err
			}
		}
	}
	parts, err := parse(patch)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, highlightTime)
	defer cancel()
	diff := &Diff{Base: resp.GetBase(), Commit: resp.GetCommit(), Files: []File{}, MoreFiles: resp.GetMoreFiles()}
	for _, changed := range resp.GetFiles() {
		path := changed.GetPath()
		file := newFile(changed, parts[path])
		isShown := slices.Contains(shown, changed)
		switch {
		case changed.GetBinary():
			file.Folded = Binary
		case isShown && len(parts[path]) > 0:
			file.Hunks = hunksOf(ctx, path, parts[path])
		case len(req.GetPaths()) > 0:
			file.Folded = TooLarge
		default:
			file.Folded = Long
		}
		diff.Files = append(diff.Files, file)
	}
	return diff, nil
}

// shortFiles returns the files that are shown without being asked for.
func shortFiles(files []*coordv1.ChangedFile) []*coordv1.ChangedFile {
	var short []*coordv1.ChangedFile
	var total int64
	for _, file := range files {
		lines := file.GetAdded() + file.GetRemoved()
		if !file.GetBinary() && lines <= maxFileLines && total+lines <= maxLines && len(short) < maxFiles {
			short = append(short, file)
			total += lines
		}
	}
	return short
}

// pathsOf has both paths of a renamed file, since git sees a rename only if it is given both.
func pathsOf(files []*coordv1.ChangedFile) []string {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.GetPath())
		if file.GetOldPath() != "" {
			paths = append(paths, file.GetOldPath())
		}
	}
	return paths
}

// parse returns the parts of a patch by their paths. A file that changes its type, as to a link, has two.
func parse(resp *coordv1.DiffWorkResponse) (map[string][]*gitdiff.File, error) {
	patch := resp.GetPatch()
	if resp.GetTruncated() {
		// The last file may have been cut between two hunks, and would pass for whole.
		patch = patch[:strings.LastIndex(patch, "\ndiff --git ")+1]
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		return nil, fmt.Errorf("read the patch, which `coord task diff` shows as it is: %w", err)
	}
	parts := map[string][]*gitdiff.File{}
	for _, file := range files {
		path := cmp.Or(file.NewName, file.OldName)
		parts[path] = append(parts[path], file)
	}
	return parts, nil
}

func newFile(changed *coordv1.ChangedFile, parts []*gitdiff.File) File {
	file := File{
		Path:    changed.GetPath(),
		OldPath: changed.GetOldPath(),
		Added:   changed.GetAdded(),
		Removed: changed.GetRemoved(),
	}
	for _, part := range parts {
		switch {
		case part.IsNew:
			file.Notes = append(file.Notes, "new "+kindOf(uint32(part.NewMode)))
		case part.IsDelete:
			file.Notes = append(file.Notes, "deleted "+kindOf(uint32(part.OldMode)))
		case part.NewMode != 0 && part.NewMode != part.OldMode:
			file.Notes = append(file.Notes, kindOf(uint32(part.OldMode))+" to "+kindOf(uint32(part.NewMode)))
		}
	}
	return file
}

// kindOf names one of git's modes.
func kindOf(mode uint32) string {
	switch mode {
	case 0o100755:
		return "executable"
	case 0o120000:
		return "link"
	case 0o160000:
		return "submodule"
	default:
		return "file"
	}
}
