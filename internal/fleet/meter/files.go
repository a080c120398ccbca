package meter

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
)

// readFiles reads a conversation's transcripts of JSON Lines, and those of its subagents.
func (r *round) readFiles(ctx context.Context, c *conversation, format editors.UsageFormat) error {
	missing := maps.Clone(c.progress.Files)
	foundNames := map[string]bool{}
	for _, path := range slices.Concat(c.seen.Transcripts, subagentTranscripts(&c.seen, format)) {
		place, info, err := locate(path, format)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Editors name a transcript before they write it.
		}
		delete(missing, path)
		foundNames[filepath.Base(path)] = true
		if c.progress.Files[path] == nil {
			c.progress.file(path).Foreign = c.seen.isSubagents(path, format)
		}
		file := c.progress.Files[path]
		switch {
		case err != nil || !info.Mode().IsRegular():
			file.Trouble = unopenedReason
		case !file.isCurrent(info):
			if err := r.readLines(ctx, c, format, path, place); err != nil {
				return err
			}
		}
	}

	for path, file := range missing {
		hasMoved := foundNames[filepath.Base(path)]
		switch {
		case hasMoved || !file.HasResponses && !file.Unreadable:
			delete(c.progress.Files, path)
		case file.Lost || c.mayHaveUnread():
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
	var dirs []string
	for _, transcript := range s.Transcripts {
		dirs = append(dirs, format.SubagentDir(transcript, s.Conversation))
	}
	var paths []string
	for _, dir := range slices.Compact(dirs) {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			// A folder that cannot be listed is taken for a transcript, and so becomes a gap.
			isUnlisted := err != nil && entry != nil
			if isUnlisted || filepath.Ext(path) == ".jsonl" {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// isSubagents reports whether a file is certain to be a subagent's transcript. The folders
// below theirs can hold other records too.
func (s *seen) isSubagents(path string, format editors.UsageFormat) bool {
	return format.SubagentDir != nil && slices.ContainsFunc(s.Transcripts, func(transcript string) bool {
		return format.SubagentDir(transcript, s.Conversation) == filepath.Dir(path)
	})
}

// isCurrent reports whether reading the file again would give nothing new.
func (f *fileProgress) isCurrent(info fs.FileInfo) bool {
	wasRead := f.Trouble == "" || f.Trouble == cutShortReason
	return wasRead && !f.Lost && f.Size == info.Size() && f.Modified == info.ModTime().UnixNano()
}
