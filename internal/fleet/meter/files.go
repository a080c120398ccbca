package meter

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
)

// readFiles reads a conversation's transcripts of JSON Lines, and those of its subagents.
func (r *round) readFiles(ctx context.Context, c *conversation, format editors.UsageFormat) error {
	paths := slices.Concat(c.seen.Transcripts, subagentTranscripts(&c.seen, format))
	found := map[string]bool{} // by the file's name
	for _, path := range paths {
		place, info, err := locate(path, format)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		found[filepath.Base(path)] = true
		file := c.progress.file(path)
		switch {
		case err != nil || !info.Mode().IsRegular():
			file.Trouble = unopenedReason
		case !file.isCurrent(info):
			if err := r.readLines(ctx, c, format, place, file); err != nil {
				return err
			}
		}
	}

	// A file that was never there is no loss, as editors name a transcript before they write it.
	// Nor is one that a hook has named at another place.
	for path, file := range c.progress.Files {
		if !found[filepath.Base(path)] && c.mayHaveUnread() && file.HasResponses {
			file.Trouble = missingReason
		}
	}
	return nil
}

// locate returns where a transcript is now.
func locate(path string, format editors.UsageFormat) (string, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && format.Archived != nil {
		path = format.Archived(path)
		info, err = os.Stat(path)
	}
	return path, info, err
}

// subagentTranscripts returns the paths of those that no hook names.
func subagentTranscripts(s *seen, format editors.UsageFormat) []string {
	// The conversation's id comes from a hook, and must not lead to other conversations' files.
	isName := !strings.ContainsAny(s.Conversation, `/\`) && !strings.HasPrefix(s.Conversation, ".")
	if format.SubagentDir == nil || !isName {
		return nil
	}
	var dirs, paths []string
	for _, transcript := range s.Transcripts {
		dirs = append(dirs, format.SubagentDir(transcript, s.Conversation))
	}
	for _, dir := range slices.Compact(dirs) {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			// A folder that cannot be listed is taken for a transcript, and so becomes a gap.
			if err != nil && entry != nil || err == nil && !entry.IsDir() && filepath.Ext(path) == ".jsonl" {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// isCurrent reports whether reading the file again would give nothing new.
func (f *fileProgress) isCurrent(info fs.FileInfo) bool {
	wasRead := f.Trouble == "" || f.Trouble == cutShortReason
	return wasRead && f.Size == info.Size() && f.Modified == info.ModTime().UnixNano()
}
