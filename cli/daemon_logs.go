package cli

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"
	"github.com/spf13/cobra"
)

func (a *app) daemonLogsCommand() *cobra.Command {
	var last uint
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs",
		Short:   "Print the daemon's log",
		Example: "  coord daemon logs -n 20\n  coord daemon logs --follow",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ws, err := a.workspace()
			if err != nil {
				return err
			}
			log := &logReader{path: ws.LogPath()}
			lines, err := log.next()
			if err != nil {
				return err
			}
			if last > 0 && last < uint(len(lines)) {
				lines = lines[uint(len(lines))-last:]
			}
			if !follow {
				return a.printLog(lines)
			}
			if err := ws.Create(); err != nil {
				return err
			}
			return a.followLog(cmd.Context(), log, lines)
		},
	}
	cmd.Flags().UintVarP(&last, "lines", "n", 200, "print the last `N` lines, or all for 0")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new lines")
	return cmd
}

func (a *app) printLog(lines []string) error {
	return a.print(map[string]any{"lines": lines}, func() {
		if len(lines) == 0 {
			a.errOut.Printf("The log is empty: no daemon has run here.\n")
		}
		for _, line := range lines {
			a.out.Printf("%s\n", line)
		}
	})
}

// followLog prints lines, and then whatever is added, until ctx ends.
func (a *app) followLog(ctx context.Context, log *logReader, lines []string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := watcher.Add(filepath.Dir(log.path)); err != nil {
		return err
	}
	for ; ctx.Err() == nil; lines = nil {
		more, err := log.next()
		if lines = append(lines, more...); err == nil && len(lines) > 0 {
			err = a.printLog(lines)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-watcher.Events:
		case <-watcher.Errors: // Events were lost, and reading on makes up for them.
		}
	}
	return nil
}

// logReader reads a log bit by bit, across its rotation to path.1.
type logReader struct {
	path   string
	file   fs.FileInfo // as last read
	offset int
}

// next returns the whole lines that were added since the last call.
func (r *logReader) next() ([]string, error) {
	lines := []string{}
	info, err := os.Stat(r.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return lines, nil
	case err != nil:
		return nil, err
	case r.file == nil || !os.SameFile(r.file, info):
		older, _ := r.read(r.path + ".1") // There may be none.
		lines, r.offset = append(lines, older...), 0
	case info.Size() == r.file.Size():
		return lines, nil
	}
	r.file = info
	newer, err := r.read(r.path)
	return slices.Concat(lines, newer), err
}

func (r *logReader) read(path string) (lines []string, _ error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	for line := range strings.Lines(string(data[min(r.offset, end):end])) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	r.offset = end
	return lines, nil
}
