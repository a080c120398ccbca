package editors

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
)

// Environment has the variables that tell editors where to look for context, as sorted
// NAME=VALUE pairs. It is empty for most users.
type Environment []string

// EnvironmentOf picks those variables from an environment.
func EnvironmentOf(getenv func(string) string) Environment {
	var env Environment
	for _, e := range all {
		for _, name := range e.Context.variables() {
			if value := getenv(name); value != "" {
				env = append(env, name+"="+strings.ToValidUTF8(value, "\ufffd"))
			}
		}
	}
	slices.Sort(env)
	return slices.Compact(env)
}

func (rules *ContextRules) variables() []string {
	names := slices.Clone(rules.Variables)
	for _, move := range rules.Moves {
		names = append(names, move.Var)
	}
	return names
}

// Get returns the value of a variable, or "".
func (env Environment) Get(name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// For returns the part that one editor reads.
func (env Environment) For(e *Editor) Environment {
	names := e.Context.variables()
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(names, name)
	})
}

// Key names the environment without showing its values. That of an empty one is "".
func (env Environment) Key() string {
	if len(env) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(env, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Moved returns where an editor has a path that starts with "~", and the variable that puts it
// there. Both are empty if it stays in the home folder.
func (env Environment) Moved(e *Editor, path string) (moved, variable string) {
	for _, move := range e.Context.Moves {
		rest, fits := strings.CutPrefix(path+"/", move.From+"/")
		if dir := env.Get(move.Var); fits && dir != "" {
			return filepath.Join(dir, move.To, rest), move.Var
		}
	}
	return "", ""
}
