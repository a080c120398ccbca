package cli

import (
	"os/exec"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors/install"
	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/text/terminal"
)

// initReport is the JSON of "coord init". Its text output is made from this too.
type initReport struct {
	DryRun  bool         `json:"dry_run"`
	Editors []initEditor `json:"editors"`
	// Shared is the change to .coord.toml.
	Shared []initFile `json:"shared"`
	Notes  []string   `json:"notes"`
}

// initEditor is what "coord init" did to one editor's settings.
type initEditor struct {
	Name   string     `json:"name"`
	Title  string     `json:"title"`
	Status string     `json:"status"` // changed, unchanged or failed
	Files  []initFile `json:"files"`
	Notes  []string   `json:"notes"`
	Trust  string     `json:"trust,omitempty"` // the step that the user must still take in the editor
	Error  string     `json:"error,omitempty"`
}

// initFile is the change to one file. Only a dry run has the diff.
type initFile struct {
	Path   string `json:"path"`
	Action string `json:"action"` // create, update or remove
	Diff   string `json:"diff,omitempty"`
}

func newInitReport(plan *install.Plan, f initFlags, opts install.Options) initReport {
	report := initReport{
		DryRun:  f.dryRun,
		Editors: []initEditor{},
		Shared:  initFiles(f, plan.Shared),
		Notes:   initNotes(f, opts),
	}
	for _, step := range plan.Steps {
		nothingToUndo := f.undo && step.Err == nil && len(step.Files) == 0
		if !nothingToUndo {
			report.Editors = append(report.Editors, newInitEditor(step, f))
		}
	}
	return report
}

func newInitEditor(step *install.Step, f initFlags) initEditor {
	e := initEditor{
		Name:   step.Editor.Name,
		Title:  step.Editor.Title,
		Status: "unchanged",
		Files:  initFiles(f, step.Files...),
		Notes:  nonNil(step.Notes),
	}
	for _, path := range step.AgentCoord {
		e.Notes = append(e.Notes, path+" starts agent-coord-mcp; add --replace-agent-coord to put coord in its place")
	}

	if step.Err != nil {
		e.Status = "failed"
		e.Error = step.Err.Error()
		return e
	}
	if len(step.Files) > 0 {
		e.Status = "changed"
	}
	if !f.undo {
		e.Trust = step.Editor.TrustHint
	}
	return e
}

func initFiles(f initFlags, files ...*install.File) []initFile {
	rows := []initFile{}
	for _, file := range files {
		if file == nil {
			continue
		}
		row := initFile{Path: file.Path, Action: file.Action()}
		if f.dryRun {
			row.Diff = file.Diff()
		}
		rows = append(rows, row)
	}
	return rows
}

// initNotes returns the remarks that are about no one editor.
func initNotes(f initFlags, opts install.Options) []string {
	notes := []string{}
	if f.undo {
		return notes
	}
	if _, err := exec.LookPath("coord"); f.project && err != nil {
		notes = append(notes, "coord is not on your PATH, and a project's settings look for it there.")
	}
	if f.project && len(opts.Flags) > 0 {
		notes = append(notes, "These settings hold paths of this machine: "+strings.Join(opts.Flags, " "))
	} else if slices.Contains(opts.Flags, "--workspace") {
		notes = append(notes, "These editors now use the workspace of "+opts.Checkout+" in every folder.")
	}
	if len(opts.Tools) > 0 && !toolsets.Includes(opts.Tools, toolsets.Core) {
		notes = append(notes, "These editors now lack the core tools; to keep them, give --tools core,"+strings.Join(opts.Tools, ","))
	}
	if len(f.share) > 0 {
		notes = append(notes, "A shared server runs once you trust it: coord servers trust "+strings.Join(f.share, " "))
	}
	return notes
}

func (a *app) printInit(r initReport, f initFlags) {
	a.printInitFiles("Shared", r.Shared)
	for _, e := range r.Editors {
		switch e.Status {
		case "failed":
			a.errOut.Printf("%s %s is left as it was: %s\n", terminal.Red.Of("coord:"), e.Title, e.Error)
		case "unchanged":
			a.out.Printf("%s: already wired\n", terminal.Bold.Of(e.Title))
		}
		a.printInitFiles(e.Title, e.Files)
		for _, note := range e.Notes {
			a.out.Printf("  %s %s\n", terminal.Yellow.Of("note:"), note)
		}
	}
	switch {
	case f.undo && len(r.Editors) == 0 && f.project:
		a.out.Printf("Nothing to undo in this repository's settings.\n")
	case f.undo && len(r.Editors) == 0:
		a.out.Printf("Nothing to undo in your own settings; --project looks at the repository's.\n")
	case f.dryRun:
		a.out.Printf("\nDry run: nothing was written.\n")
	default:
		a.printInitNextSteps(r)
	}
}

// printInitNextSteps prints the notes, and what the user must still do in each editor.
func (a *app) printInitNextSteps(r initReport) {
	for _, note := range r.Notes {
		a.out.Printf("\n%s\n", note)
	}
	heading := "\nEach editor has a step of its own:\n"
	for _, e := range r.Editors {
		if e.Trust != "" {
			a.out.Printf("%s  %s: %s\n", heading, e.Title, e.Trust)
			heading = ""
		}
	}
}

func (a *app) printInitFiles(title string, files []initFile) {
	if len(files) > 0 {
		a.out.Printf("%s\n", terminal.Bold.Of(title))
	}
	for _, file := range files {
		path := abbreviateHome(file.Path)
		if file.Diff == "" {
			a.out.Printf("  %sd %s\n", file.Action, path) // "created", "updated" or "removed"
		} else {
			a.out.Printf("  would %s %s\n%s", file.Action, path, file.Diff)
		}
	}
}
