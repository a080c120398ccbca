package landing

// This file makes the commit that lands, with the user's identity and signature.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/terminal"
)

const (
	agentTrailer   = "Coord-Agent: "
	contextTrailer = snapshot.Trailer + ": "

	// signingTimeout leaves time to touch a hardware key.
	signingTimeout = 20 * time.Second

	// quietGPG runs gpg so that it fails where it would ask for a passphrase. Git has no setting
	// for gpg's arguments.
	quietGPG = "#!/bin/sh\nexec \"$COORD_GPG\" --batch --no-tty --pinentry-mode error \"$@\"\n"
)

var errSigningTimedOut = errors.New("signing took too long, as it does when it asks for something")

// commit returns a commit of a tree on top of the target.
func (a *attempt) commit(ctx context.Context, tree string, config git.Config, contextHash string) (string, error) {
	user := a.repo.AsUser
	if signs(config) {
		var err error
		user, err = a.withoutPrompts(user, config)
		if err != nil {
			return "", err
		}
	}

	limited, cancel := context.WithTimeoutCause(ctx, signingTimeout, errSigningTimedOut)
	defer cancel()
	commit, err := user.CommitUnattended(limited, tree, a.target.Tip, a.message(contextHash), signs(config))
	failure, failed := errors.AsType[*git.Error](err)
	switch {
	case !failed || limited.Err() != nil:
		return commit, err
	case !hasIdentity(ctx, user):
		return "", errors.New("git does not know who commits; set user.name and user.email with `git config`")
	case signs(config):
		return "", fmt.Errorf("git cannot sign the commit without asking (%s); unlock the key in its agent",
			failure.FirstLine())
	}
	return "", err
}

// signs reports whether git commit would sign. Git commit-tree does not read that setting.
func signs(config git.Config) bool { return config.Bool("commit.gpgsign") }

func hasIdentity(ctx context.Context, user git.Runner) bool {
	_, authorErr := user.Run(ctx, "var", "GIT_AUTHOR_IDENT")
	_, committerErr := user.Run(ctx, "var", "GIT_COMMITTER_IDENT")
	return authorErr == nil && committerErr == nil
}

// withoutPrompts returns a runner whose signing program opens no dialog.
func (a *attempt) withoutPrompts(user git.Runner, config git.Config) (git.Runner, error) {
	user = user.WithEnv("SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false")
	format := cmp.Or(config["gpg.format"], "openpgp")
	program := cmp.Or(config["gpg.openpgp.program"], config["gpg.program"], "gpg")
	if format != "openpgp" || !slices.Contains([]string{"gpg", "gpg2"}, filepath.Base(program)) {
		return user, nil
	}

	script := filepath.Join(a.opts.Workspace.Dir(), "quiet-gpg")
	if text, _ := os.ReadFile(script); string(text) != quietGPG {
		if err := os.WriteFile(script, []byte(quietGPG), 0o700); err != nil {
			return user, err
		}
	}
	return user.WithEnv("COORD_GPG=" + program).WithConfig("gpg.openpgp.program=" + script), nil
}

// changesGitSettings reports whether env gives git another identity or config than base does.
func changesGitSettings(env, base proc.Env) bool {
	for name, value := range env {
		counts := slices.Contains([]string{"HOME", "XDG_CONFIG_HOME", "EMAIL", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
			"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL",
			"GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"}, name)
		if counts && value != base.Get(name) {
			return true
		}
	}
	return false
}

// message returns the work's title, and the trailers that lead from the commit back to its tasks.
func (a *attempt) message(contextHash string) string {
	var trailers, authors []string
	for _, task := range a.tasks {
		trailers = append(trailers, change.TaskTrailer+task.GetId())
		authors = append(authors, task.GetAssignedAgent())
	}
	if len(a.tasks) == 0 {
		authors = []string{a.Author}
	}
	for i, author := range authors {
		if author != "" && !slices.Contains(authors[:i], author) {
			trailers = append(trailers, agentTrailer+asText(author))
		}
	}
	if contextHash != "" {
		trailers = append(trailers, contextTrailer+asText(contextHash))
	}
	return subject(a.Title) + "\n\n" + strings.Join(trailers, "\n")
}

// asText puts a text on one line, in which no search finds one of coord's trailers.
func asText(text string) string {
	line := strings.Join(strings.Fields(terminal.Clean(text)), " ")
	return regexp.MustCompile(`(?i)(coord)-(task|agent|context)`).ReplaceAllString(line, "$1 $2")
}

// subject returns a title as the first line of a message. It is quoted if git or a script could take it
// for a trailer, a comment, the start of a patch or an order to a rebase.
func subject(title string) string {
	line := cmp.Or(asText(title), "Land a task")
	if regexp.MustCompile(`^([#;-]|\w+(-\w+)+\s*:|(fixup|squash|amend)!)`).MatchString(line) {
		return `"` + line + `"`
	}
	return line
}
