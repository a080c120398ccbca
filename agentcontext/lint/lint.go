// Package lint says what is wrong with the context of a checkout, and makes the repairs that are safe.
//
// It judges the files that come with the repository, and not the user's own, so a laptop and a CI job
// agree. It needs no daemon and runs no server. It knows no editor's rules either: what an editor
// does with a file is the answer of [loadrules.Start.View], which also tries each repair beforehand.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options say what to judge.
type Options struct {
	Repo git.Repo
	// Clients name editors to judge for, beside those that the checkout has a file of.
	Clients []string
	// Path is the PATH on which the commands of servers are sought. If it is empty, they are not.
	Path string
}

// Report is what the lint found.
type Report struct {
	// Findings are sorted by source and line.
	Findings []*coordv1.LintFinding
	// Clients are the names of the editors that were judged for.
	Clients []string
	// Warnings say what the scan had to leave out.
	Warnings []string

	repairs []*repair
	anchors map[string]string
}

// Count returns how many findings have a severity.
func (r *Report) Count(severity string) int {
	return countFunc(r.Findings, func(f *coordv1.LintFinding) bool { return f.Severity == severity })
}

// Fixable returns how many findings [Fix] repairs.
func (r *Report) Fixable() int { return countFunc(r.Findings, (*coordv1.LintFinding).GetFixable) }

// Summary counts the findings in words, such as "1 error and 2 warnings".
func (r *Report) Summary() string {
	var counts []string
	for _, severity := range []string{Error, Warning} {
		if n := r.Count(severity); n > 0 {
			counts = append(counts, english.Plural(n, severity, ""))
		}
	}
	return cmp.Or(strings.Join(counts, " and "), "no findings")
}

// Worst returns the first error or, failing that, the first finding. It is nil if there is none.
func (r *Report) Worst() *coordv1.LintFinding {
	if len(r.Findings) == 0 {
		return nil
	}
	firstError := slices.IndexFunc(r.Findings, func(f *coordv1.LintFinding) bool { return f.Severity == Error })
	return r.Findings[max(firstError, 0)]
}

// Advice tells the reader of another command's output how to see the findings.
func (r *Report) Advice() string {
	if n := r.Fixable(); n > 0 {
		return fmt.Sprintf("run `coord context lint`; its --fix repairs %d", n)
	}
	return "run `coord context lint`"
}

func countFunc[T any](items []T, counts func(T) bool) int {
	n := 0
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// linter is the state of one run.
type linter struct {
	*checkout

	path    string
	clients []*editors.Editor
	views   map[viewKey]*view
	matcher *globMatcher
	log     findingLog
	repairs repairPlan
}

// Run scans a checkout and judges it. It writes nothing.
func Run(ctx context.Context, opts Options) (*Report, error) {
	c, err := openCheckout(ctx, opts.Repo)
	if err != nil {
		return nil, err
	}
	clients, err := c.clientsInUse(ctx, opts.Clients)
	if err != nil {
		return nil, err
	}
	l := &linter{
		checkout: c,
		path:     opts.Path,
		clients:  clients,
		views:    map[viewKey]*view{},
		matcher:  newGlobMatcher(c.files),
		log:      findingLog{settings: c.settings},
		repairs:  repairPlan{byFile: map[string]*repair{}},
	}

	l.checkInstructions()
	l.checkSkills(ctx)
	l.checkLooseSkills()
	l.checkDrift()
	l.checkValidity()
	l.checkGlobs()
	l.checkListedFiles()
	l.checkServers()
	for _, doc := range l.documents() {
		l.checkHidden(doc)
		l.checkCredentials(doc)
		l.checkReferences(doc)
	}

	report := &Report{
		Findings: l.log.finish(ctx, opts.Repo),
		Clients:  []string{},
		Warnings: c.scanned.Warnings,
		repairs:  l.finishRepairs(),
		anchors:  c.anchors(),
	}
	for _, ed := range clients {
		report.Clients = append(report.Clients, ed.Name)
	}
	slices.SortStableFunc(report.Findings, func(a, b *coordv1.LintFinding) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
	})
	return report, ctx.Err()
}
