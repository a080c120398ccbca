package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// Prepare gives the checkout at dir what git alone does not: the submodules that the checkout at
// main has initialised, and the ignored files that .worktreeinclude lists. It can be called again
// after dir has moved to another commit. It returns a sentence for each thing that it could not do.
func Prepare(ctx context.Context, env proc.Env, main, dir string) []string {
	mainGitDir := workspace.GitDirOf(main)
	gitDir := workspace.GitDirOf(dir)
	if mainGitDir == "" || gitDir == "" || mainGitDir == gitDir { // A bare repository has nothing to copy.
		return nil
	}

	g := git.ForCaller(env, dir).WithEnv("GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=file", "GIT_NO_LAZY_FETCH=1")
	p := &preparation{
		outside: git.ForCaller(env.Without(gitLocationVariables...), dir).WithEnv("GIT_ALLOW_PROTOCOL=file"),
		top:     dir,
	}
	p.checkOutSubmodules(ctx, g.At(gitDir, dir), main)
	p.copyIncluded(ctx, g.At(mainGitDir, main), g.At(gitDir, dir))
	return p.warnings
}

// gitLocationVariables would lead git to another repository or index.
var gitLocationVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}

// A preparation is one call of [Prepare].
type preparation struct {
	warnings

	outside git.Runner // is bound to no repository, as a clone needs
	top     string     // the top of the checkout
}

// warnings are sentences about what could not be done.
type warnings []string

// add replaces what is not UTF-8, since a file's name can be any bytes and a string of the API cannot.
func (w *warnings) add(format string, args ...any) {
	*w = append(*w, strings.ToValidUTF8(fmt.Sprintf(format, args...), "?"))
}

// causeOf returns an error as one line, and of git's only what git said.
func causeOf(err error) string {
	text := err.Error()
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.Message != "" {
		text = failure.Message
	}
	return strings.Join(strings.Fields(text), " ")
}
