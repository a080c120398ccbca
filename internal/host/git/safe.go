package git

import (
	"context"
	"os"
	"strings"
	"syscall"
)

// safeDirectories returns the user's safe.directory settings as KEY=VALUE, if the checkout is
// another user's. A variable may hold them or say where they are, and a [Repo] passes none on.
func (r Repo) safeDirectories(ctx context.Context) []string {
	if isOwn(r.Root) && isOwn(r.Root+"/.git") {
		return nil
	}
	return configuredSafeDirectories(ctx, os.Environ())
}

func isOwn(path string) bool {
	var st syscall.Stat_t
	return syscall.Lstat(path, &st) != nil || int(st.Uid) == os.Geteuid()
}

// configuredSafeDirectories asks git outside any repository, which must not vouch for itself.
func configuredSafeDirectories(ctx context.Context, environ []string) []string {
	runner := Runner{program: "git", dir: "/", env: []string{"GIT_DIR=" + os.DevNull}, confined: true}
	for _, pair := range environ {
		name, _, _ := strings.Cut(pair, "=")
		if name == "HOME" || name == "XDG_CONFIG_HOME" || strings.HasPrefix(name, "GIT_CONFIG_") {
			runner.env = append(runner.env, pair)
		}
	}

	out, _ := runner.Output(ctx, "config", "-z", "--get-all", "safe.directory") // It fails if there is none.
	values := strings.Split(string(out), "\x00")
	var settings []string
	for _, value := range values[:len(values)-1] { // An empty one counts, since it cancels those before.
		settings = append(settings, "safe.directory="+value)
	}
	return settings
}
