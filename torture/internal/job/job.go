// Package job has what the tasks of a fleet's run ask for, the edits that do it, and the
// repository's check, which judges those edits.
package job

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// CheckScript is the repository's check. It runs at the top of a checkout.
const CheckScript = `fail() { echo "$1"; exit 1; }
for file in broken/*; do
	[ ! -e "$file" ] || fail "$file is broken"
done
for seat in seats/*; do
	set -- "$seat"/*
	[ $# -eq 1 ] || fail "$seat is taken twice"
done
for file in needs/*; do
	[ -e "$file" ] || continue
	read -r needed < "$file"
	[ -e "jobs/$needed" ] || fail "$file needs job $needed"
done
! grep -rs '^<<<<<<<' lists || fail "a list has conflict markers"
`

// A Kind says what trouble a job brings.
type Kind string

// These are the kinds of job.
const (
	// Plain brings none.
	Plain Kind = "plain"
	// Broken fails the check until it is mended.
	Broken Kind = "broken"
	// Clash adds a line to the list at Path, which conflicts with another job's line.
	Clash Kind = "clash"
	// Seat adds a file to the folder Path. That passes the check, but not together with another job's.
	Seat Kind = "seat"
	// Intrude writes the file at Path, in which the person has uncommitted work.
	Intrude Kind = "intrude"
)

// A Job is the description of a task, as JSON.
type Job struct {
	Name string
	Kind Kind
	Path string `json:",omitempty"`
	// Needs names a job without whose file this one fails the check.
	Needs string `json:",omitempty"`
	// Forgets has the worker end its first turn without completing the task.
	Forgets bool `json:",omitempty"`
}

// File returns the path of the file that this job alone writes. It holds the id of the task that last did so.
func (j Job) File() string { return "jobs/" + j.Name }

// Do makes the job's edits in a checkout, for a task. Doing so twice changes nothing more.
// HasFailed says that an earlier try did not pass.
func (j Job) Do(dir, task string, hasFailed bool) error {
	files := map[string]string{j.File(): task}
	if j.Needs != "" {
		files["needs/"+j.Name] = j.Needs
	}
	switch j.Kind {
	case Plain:
	case Broken:
		files["broken/"+j.Name] = j.Name
	case Clash:
		list, _ := os.ReadFile(filepath.Join(dir, j.Path)) // The first job makes it.
		files[j.Path] = resolve(string(list) + j.Name)
	case Seat:
		files[j.Path+"/"+j.Name] = j.Name
	case Intrude:
		files[j.Path] = j.Name
	}

	for path, text := range files {
		if err := Write(dir, path, text+"\n"); err != nil {
			return err
		}
	}
	if hasFailed {
		if err := os.RemoveAll(filepath.Join(dir, "broken", j.Name)); err != nil {
			return err
		}
	}
	return Mend(dir)
}

// Mend resolves what merges have left in a checkout. A list keeps the lines of both sides, and a seat
// stays with the first of its names.
func Mend(dir string) error {
	var errs []error
	lists, _ := filepath.Glob(filepath.Join(dir, "lists", "*")) // Only a malformed pattern fails.
	for _, path := range lists {
		text, err := os.ReadFile(path)
		if strings.Contains(string(text), "<<<<<<<") {
			err = os.WriteFile(path, []byte(resolve(string(text))+"\n"), 0o600)
		}
		errs = append(errs, err)
	}

	taken := map[string]bool{}
	claims, _ := filepath.Glob(filepath.Join(dir, "seats", "*", "*"))
	for _, path := range claims {
		seat := filepath.Dir(path)
		if taken[seat] {
			errs = append(errs, os.Remove(path))
		}
		taken[seat] = true
	}
	return errors.Join(errs...)
}

// resolve returns the lines of a list in order, each once, and without conflict markers.
func resolve(list string) string {
	lines := slices.DeleteFunc(strings.Split(list, "\n"), func(line string) bool {
		return line == "" || strings.ContainsAny(line, "<=>|")
	})
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

// Write writes a file of a checkout, and makes the folders above it.
func Write(dir, path, text string) error {
	path = filepath.Join(dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
