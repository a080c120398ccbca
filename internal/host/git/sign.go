package git

// This file makes commits with the user's identity and signature.

import (
	"context"
	"strings"
	"syscall"
)

// Config is the settings that git has, by their names with the first and last part in lower case.
type Config map[string]string

// Config reads all settings. Of several values for a name, the last holds.
func (r Runner) Config(ctx context.Context) (Config, error) {
	items, err := r.Items(ctx, "config", "--list", "-z")

	config := Config{}
	for _, item := range items {
		name, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		config[name] = value
	}
	return config, err
}

// Bool reports whether a setting is on.
func (c Config) Bool(name string) bool {
	switch strings.ToLower(c[name]) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}

// RequiresFilter reports whether there is a filter whose failure ends a checkout halfway.
func (c Config) RequiresFilter() bool {
	for name := range c {
		if strings.HasPrefix(name, "filter.") && strings.HasSuffix(name, ".required") && c.Bool(name) {
			return true
		}
	}
	return false
}

// CommitUnattended returns a new commit with one parent, that no ref leads to. A signing program
// gets no terminal to ask on, and is killed with git when ctx ends.
func (r Runner) CommitUnattended(ctx context.Context, tree, parent, message string, sign bool) (string, error) {
	signing := "--no-gpg-sign"
	if sign {
		signing = "--gpg-sign"
	}
	r = r.WithConfig("i18n.commitEncoding=UTF-8").WithStdin([]string{message}, "\n")

	var stderr strings.Builder
	cmd := r.command(ctx, "commit-tree", signing, "-p", parent, tree)
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	if err != nil {
		return "", newError(ctx, "commit-tree", stderr.String(), err)
	}
	return strings.TrimSpace(string(out)), nil
}
