package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentcontext/lint"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/buildinfo"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// lintFlags are the flags of "coord context lint".
type lintFlags struct {
	clients []string
	format  string
	fix     bool
	dryRun  bool
}

func (a *app) contextLintCommand() *cobra.Command {
	var f lintFlags
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Say what is wrong with this repository's context",
		Long: `Find instructions and skills that an editor never sees or cuts off, copies that have
drifted apart, broken imports, hidden characters, credentials and more. It judges for
each editor that the repository has a file of, and for those that --client names.
It exits 1 on an error, starts no daemon and runs no server. Switch a rule off with
disable = ["RULE"] under [lint] in .coord.toml.`,
		Example: `  coord context lint
  coord context lint --client claude,codex,gemini
  coord context lint --fix --dry-run
  coord context lint --format sarif > context.sarif`,
		RunE: a.withRepo(func(cmd *cobra.Command, repo git.Repo) error { return a.runLint(cmd, repo, f) }),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.clients, "client", nil, "judge for these `EDITORS` too: "+strings.Join(editors.Names(), ", "))
	flags.StringVar(&f.format, "format", "text", "print the findings in this `FORMAT`: text, json or sarif")
	flags.BoolVar(&f.fix, "fix", false, "make the safe repairs, which add import lines and links and delete nothing")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the repairs, and write nothing")
	completeFlagWords(cmd, "client", editors.Names()...)
	completeFlagWords(cmd, "format", "text", "json", "sarif")
	return cmd
}

func (a *app) runLint(cmd *cobra.Command, repo git.Repo, f lintFlags) error {
	switch f.format {
	case "text", "sarif":
	case "json":
		a.json = true
	default:
		return usagef("no format %q; choose from text, json, sarif", f.format)
	}
	for _, name := range f.clients {
		if _, err := editors.ByName(name); err != nil {
			return usageError{err}
		}
	}

	if isPlainHome(repo) {
		return errcode.Invalid.Errorf("this is your home folder, and the lint judges a repository; run it in one")
	}

	opts := lint.Options{Repo: repoAt(repo.Root), Clients: f.clients, Path: os.Getenv("PATH")}
	out := &lint.Outcome{}
	var err error
	if f.fix || f.dryRun {
		out, err = lint.Fix(cmd.Context(), lint.FixOptions{Options: opts, DryRun: f.dryRun})
	} else {
		out.Report, err = lint.Run(cmd.Context(), opts)
	}
	if err != nil {
		return err
	}
	for _, warning := range out.Warnings {
		a.warn(warning)
	}

	if err := a.printLint(out, f); err != nil {
		return err
	}
	if out.Count(lint.Error) > 0 {
		return exitFailed
	}
	return nil
}

// isPlainHome reports whether a checkout is only the home folder. The files there are the user's own
// settings, which a repair would take for a project's. Some CI jobs make their checkout the home folder.
func isPlainHome(repo git.Repo) bool {
	home, err := filepath.EvalSymlinks(repo.Home)
	return err == nil && home == repo.Root && workspace.GitDirOf(home) == ""
}

func (a *app) printLint(out *lint.Outcome, f lintFlags) error {
	if f.format == "sarif" {
		return a.printJSON(out.SARIF(buildinfo.Version()))
	}
	result := map[string]any{
		"ok":       out.Count(lint.Error) == 0,
		"clients":  out.Clients,
		"findings": messagesJSON(out.Findings),
	}
	if f.fix || f.dryRun {
		result["dry_run"] = f.dryRun
		result["repairs"] = messagesJSON(out.Repairs)
	}
	return a.print(result, func() {
		a.printRepairs(out.Repairs, f.dryRun)
		for _, finding := range out.Findings {
			a.printLintFinding(finding)
		}
		a.printLintSummary(out.Report, f)
	})
}

func (a *app) printRepairs(repairs []*coordv1.LintRepair, dryRun bool) {
	done := map[string]string{lint.Create: "created", lint.Update: "updated", lint.Link: "linked"}
	for _, r := range repairs {
		verb := done[r.Action]
		if dryRun {
			verb = "would " + r.Action
		}
		a.out.Printf("%s %s", terminal.Green.Of(verb), terminal.CleanLine(r.Source))
		if r.Target != "" {
			a.out.Printf(" to %s", terminal.CleanLine(r.Target))
		}
		a.out.Printf("\n")
		if dryRun {
			a.out.Printf("%s", terminal.Clean(r.Patch))
		}
	}
	if len(repairs) > 0 {
		a.out.Printf("\n")
	}
}

// printLintFinding uses the form of a compiler, which terminals and editors turn into a link.
func (a *app) printLintFinding(f *coordv1.LintFinding) {
	where := terminal.CleanLine(f.Source)
	if f.Line > 0 {
		where += fmt.Sprintf(":%d", f.Line)
	}
	style := terminal.Yellow
	if f.Severity == lint.Error {
		style = terminal.Red
	}
	a.out.Printf("%s: %s: %s %s\n",
		terminal.Bold.Of(where), style.Of(f.Severity), terminal.CleanLine(f.Message), terminal.Dim.Of("["+f.Rule+"]"))
	a.out.Printf("  fix: %s\n", terminal.CleanLine(f.Fix))
}

func (a *app) printLintSummary(report *lint.Report, f lintFlags) {
	if len(report.Findings) > 0 {
		a.out.Printf("\n")
	}
	judged := ""
	if len(report.Clients) > 0 {
		judged = " (judged for " + strings.Join(report.Clients, ", ") + ")"
	}
	a.out.Printf("The context has %s%s.\n", report.Summary(), judged)
	if n := report.Fixable(); n > 0 {
		a.out.Printf("--fix repairs %d of them.\n", n)
	}
	if f.dryRun {
		a.out.Printf("Dry run: nothing was written.\n")
	}
}

// lintNotes returns a sentence that points to the lint's findings, if a repository has any.
func lintNotes(ctx context.Context, checkout string) []string {
	if workspace.GitDirOf(checkout) == "" {
		return nil
	}
	report, err := lint.Run(ctx, lint.Options{Repo: repoAt(checkout)})
	switch {
	case err != nil:
		return []string{"This repository's context cannot be linted: " + terminal.CleanLine(err.Error())}
	case len(report.Findings) > 0:
		return []string{"This repository's context has " + report.Summary() + ": " + report.Advice() + "."}
	}
	return nil
}

// repoAt returns a checkout with the user's own settings for git.
func repoAt(checkout string) git.Repo {
	home, _ := os.UserHomeDir() // Without a home folder, the user has no ignore rules of their own.
	return git.Repo{Root: checkout, Home: home, ConfigEnv: git.ConfigEnv(os.Environ())}
}
