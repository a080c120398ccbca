// Package doctor examines a workspace and its machine, and names the fix for
// whatever it finds.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/backup"
	"github.com/agentcoord/coord/internal/editors/install"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// Status is how a check came out.
type Status string

// The statuses. Only Failed makes a report fail.
const (
	OK      Status = "ok"
	Advice  Status = "advice"
	Failed  Status = "failed"
	Fixed   Status = "fixed"
	Skipped Status = "skipped"
)

// Finding is one outcome of a check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
}

// Report is all that was found.
type Report struct {
	OK     bool      `json:"ok"`
	Checks []Finding `json:"checks"`
	// Recovery is set if the store was rebuilt.
	Recovery *backup.RebuildResult `json:"recovery,omitempty"`
}

// Options say what to examine.
type Options struct {
	Workspace *workspace.Workspace
	Client    *agentsocket.Client
	Setup     install.Options
	// Repo is the checkout whose context is linted.
	Repo git.Repo
	// Environ is what trusted MCP servers are started with.
	Environ []string
	// Fix allows a damaged store to be rebuilt.
	Fix bool
}

// checker is one run of the checks. Later checks use what earlier ones have learned.
type checker struct {
	Options

	report Report
	// current is the name of the check under way.
	current string

	storeDamaged bool // The store is damaged, and has not been rebuilt.
	daemonUp     bool // The daemon answers.
	linked       bool // The workspace is linked to a hub.
	hubAway      bool // That hub does not answer.
}

// Run makes every check. It fails only if ctx ends.
func Run(ctx context.Context, opts Options) (*Report, error) {
	c := &checker{Options: opts}
	for _, check := range []struct {
		name        string
		run         func(context.Context)
		needsDaemon bool
	}{
		{"integrity", c.checkIntegrity, false}, // It comes first, so that the others see a mended store.
		{"daemon", c.checkDaemon, false},
		{"write", c.checkWrite, false},
		{"editors", c.checkEditors, false},
		{"commits", c.checkCommits, false},
		{"git-version", c.checkGit, false},
		{"land", c.checkLand, true},
		{"fleet", c.checkFleet, false},
		{"context", c.checkContext, true},
		{"lint", c.checkLint, false},
		{"servers", c.checkServers, true},
		{"hub", c.checkHub, true},
		{"mail", c.checkMail, true},
		{"alerts", c.checkAlerts, false},
		{"container", c.checkContainer, false},
		{"agent-coord", c.checkAgentCoord, false},
	} {
		c.current = check.name
		if check.needsDaemon && !c.daemonUp {
			c.add(Skipped, "", "it needs the daemon")
			continue
		}
		check.run(ctx)
	}
	c.report.OK = !slices.ContainsFunc(c.report.Checks, func(f Finding) bool { return f.Status == Failed })
	return &c.report, ctx.Err()
}

// add records a finding of the check under way.
func (c *checker) add(status Status, fix, format string, args ...any) {
	c.report.Checks = append(c.report.Checks, Finding{
		Check:  c.current,
		Status: status,
		Detail: fmt.Sprintf(format, args...),
		Fix:    fix,
	})
}

// addOKIfNoFinding says that all is well, unless the check under way has found something.
func (c *checker) addOKIfNoFinding(format string, args ...any) {
	if !slices.ContainsFunc(c.report.Checks, func(f Finding) bool { return f.Check == c.current }) {
		c.add(OK, "", format, args...)
	}
}

// addIfError makes a finding of an error, and reports whether there was one.
func (c *checker) addIfError(err error) bool {
	if err != nil {
		c.add(Failed, "mend what this names; `coord daemon logs` may say more", "%v", err)
	}
	return err != nil
}
