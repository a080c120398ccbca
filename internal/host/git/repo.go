package git

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
)

// Repo is a checkout that can be asked which files it has and which it ignores.
//
// A checkout's config can name commands, and the daemon's environment is that of
// whoever started it. So a Repo uses neither: git gets a fixed environment, and only
// subcommands and settings that run nothing and dial nowhere.
type Repo struct {
	// Root is the top of the checkout.
	Root string
	// Home is where git finds the user's own ignore rules.
	Home string
	// ConfigEnv is the result of [ConfigEnv] for a user who keeps those rules elsewhere.
	ConfigEnv []string
}

// ConfigEnv returns those of the NAME=VALUE pairs in environ that move the
// user's git config and ignore rules out of their usual place in the home folder.
func ConfigEnv(environ []string) []string {
	var pairs []string
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if value != "" && (name == "XDG_CONFIG_HOME" || name == "GIT_CONFIG_GLOBAL") {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func (r Repo) runner(ctx context.Context) Runner {
	env := []string{
		"HOME=" + r.Home,
		"PATH=/usr/bin:/bin",
		"LC_ALL=C",
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_NO_LAZY_FETCH=1",
		"GIT_ALLOW_PROTOCOL=none",
		"GIT_FLUSH=0",
		"SUDO_UID=" + os.Getenv("SUDO_UID"), // As root, git takes that user's checkouts for its own.
	}
	runner := Runner{
		program:  "git",
		dir:      r.Root,
		env:      append(env, ConfigEnv(r.ConfigEnv)...),
		options:  []string{"--work-tree=."},
		confined: true,
	}
	return runner.WithConfig(r.safeDirectories(ctx)...).
		WithConfig("core.fsmonitor=", "core.hooksPath="+os.DevNull, "protocol.allow=never")
}

// forEachItem runs a subcommand, and calls visit with each NUL-ended item as git prints
// it. A checkout can have millions of files, so the item is only valid during the call.
func (r Repo) forEachItem(ctx context.Context, visit func(item []byte), args ...string) error {
	ctx, stop := r.withHangCheck(ctx)
	defer stop()

	var stderr strings.Builder
	cmd := r.runner(ctx).command(ctx, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}

	items := bufio.NewReaderSize(stdout, 64<<10)
	for {
		item, err := items.ReadSlice(0)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue // No file has so long a name.
		}
		if err != nil {
			break
		}
		visit(item[:len(item)-1])
	}

	if err := cmd.Wait(); err != nil {
		failure := newError(ctx, args[0], stderr.String(), err)
		failure.Message = failure.FirstLine() // It is shown as a warning of one line.
		return failure
	}
	return nil
}

// IgnoresCase reports whether git treats names that differ only in case as one file.
func (r Repo) IgnoresCase(ctx context.Context) bool {
	value, _ := r.runner(ctx).Run(ctx, "config", "--type=bool", "core.ignoreCase") // It fails if that is unset.
	return value == "true"
}

// Committed returns the latest few versions of a file that git has: in the index, at
// HEAD, and in the last commit that changed the file companion. Both paths are relative.
func (r Repo) Committed(ctx context.Context, path, companion string) [][]byte {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	runner := r.runner(ctx)

	revisions := []string{":0", "HEAD"}
	if commit, _ := runner.Run(ctx, "rev-list", "-1", "HEAD", "--", companion); commit != "" {
		revisions = append(revisions, commit)
	}

	var versions [][]byte
	for _, revision := range revisions {
		if data, err := runner.Output(ctx, "cat-file", "blob", revision+":"+path); err == nil {
			versions = append(versions, data)
		}
	}
	return versions
}
