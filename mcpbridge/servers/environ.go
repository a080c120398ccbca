package servers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/textfile"
)

// errMisconfigured marks a fault of the entry or of the environment, which waiting does not mend.
var errMisconfigured = errors.New("cannot start")

// maxEnvFile is the size of the largest file of variables, or of one value.
const maxEnvFile = 1 << 20

// instanceKey is equal for callers who may share a process of the server: they have
// the same owner, and agree on the variables that the entry refers to.
func (s *server) instanceKey(env proc.Env, owner string) string {
	parts := []string{owner}
	for _, name := range s.variables {
		if value, set := env[name]; set {
			parts = append(parts, name+"="+value)
		}
	}
	return strings.Join(parts, "\x00")
}

// primaryUses reports whether the primary instance, which must exist, is the one for env.
func (s *server) primaryUses(env proc.Env) bool { return s.primary.key == s.instanceKey(env, noOwner) }

// isInherited reports whether a server gets a variable without naming it. Few are,
// so that a server behaves alike whichever editor starts it, and sees no editor's keys.
func isInherited(name string) bool {
	switch strings.ToUpper(name) {
	case "HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS":
		return true
	default:
		return false
	}
}

// resolveSpec works out what to start, once it has checked again that this is what
// the user trusted: scripts are not watched, and may have changed since the scan.
func (m *Manager) resolveSpec(ctx context.Context, in *instance) (mcpconfig.Expanded, error) {
	s := in.server
	seal := m.opts.Trust.Fingerprint(s.seal.Subject)
	if err := m.opts.Trust.Check(ctx, seal); err != nil {
		m.opts.Contexts.ProviderChanged(s.root)
		return mcpconfig.Expanded{}, err
	}

	m.mu.Lock()
	env := in.env
	m.mu.Unlock()
	return expandSpec(s.entry.Spec, s.root, env)
}

// expandSpec returns the spec with its absolute folder and its whole environment. That
// is the inherited variables, then those of its file, and then its own.
func expandSpec(written mcpconfig.Spec, root string, callerEnv proc.Env) (mcpconfig.Expanded, error) {
	values, err := withFiles(callerEnv, root, written.Files())
	if err != nil {
		return mcpconfig.Expanded{}, err
	}
	spec, err := written.Expand(root, values)
	if err != nil {
		return spec, err
	}
	if spec.IsCoord() {
		return spec, errors.New("it expands to coord's own bridge")
	}
	spec.Cwd = absolute(root, spec.Cwd)

	env := maps.Clone(callerEnv)
	maps.DeleteFunc(env, func(name, _ string) bool { return !isInherited(name) })
	if spec.EnvFile != "" {
		text, err := textfile.Read(absolute(spec.Cwd, spec.EnvFile), maxEnvFile)
		if err != nil {
			return spec, fmt.Errorf("reading its variables: %w", err)
		}
		for name, value := range textfile.ParseEnv(text) {
			env[name] = value
			spec.Secrets = append(spec.Secrets, value)
		}
	}
	maps.Copy(env, spec.Env)
	spec.Env = env
	return spec, nil
}

// withFiles returns env with the text of each file that an entry takes in, as its expansion needs them.
func withFiles(env proc.Env, root string, paths []string) (proc.Env, error) {
	texts := proc.Env{}
	for _, path := range paths {
		text, err := textfile.Read(resolveFile(root, env["HOME"], path), maxEnvFile)
		if err != nil {
			return nil, fmt.Errorf("reading a file that its entry names: %w", err)
		}
		texts[mcpconfig.FileVariable(path)] = strings.TrimSpace(text)
	}
	return env.With(texts), nil
}

// resolveFile returns the absolute path of a file that an entry takes in.
func resolveFile(root, home, path string) string {
	if rest, isInHome := strings.CutPrefix(path, "~/"); isInHome {
		return filepath.Join(home, rest)
	}
	return absolute(root, path)
}

// absolute returns path as seen from dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
