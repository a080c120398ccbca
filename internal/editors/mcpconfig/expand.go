package mcpconfig

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
)

// Expanded is a spec with its placeholders filled in.
type Expanded struct {
	Spec

	// Secrets are the texts that must be masked in what the server says.
	Secrets []string
}

// Expand fills in the placeholders from env and the checkout's folder. A
// variable that is unset and has no default is an error that names it.
func (s Spec) Expand(checkout string, env map[string]string) (Expanded, error) {
	x := &expander{checkout: checkout, env: env}
	s = x.expandSpec(s)
	if s.Transport != Stdio && x.err == nil {
		x.err = checkURL(s.URL)
	}
	_, inlineSecrets := s.redact()
	return Expanded{Spec: s, Secrets: slices.Concat(x.secrets, inlineSecrets)}, x.err
}

// Variables names the environment variables that decide what the spec expands to.
func (s Spec) Variables() []string {
	x := &expander{}
	x.expandSpec(s)
	slices.Sort(x.variables)
	return slices.Compact(x.variables)
}

// expander fills in placeholders, and notes what it has used for that.
type expander struct {
	checkout string
	env      map[string]string

	variables []string // the names that it has looked up in env
	files     []string // the paths whose text it has looked up there
	secrets   []string
	err       error // the first one
}

func (x *expander) expandSpec(s Spec) Spec {
	s.Command = x.expand(s.Command)
	s.Cwd = x.expand(s.Cwd)
	s.EnvFile = x.expand(s.EnvFile)
	s.URL = x.expand(s.URL)
	s.Args = slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = x.expand(arg)
	}
	s.Env = x.expandTable(s.Env)
	s.Headers = x.expandTable(s.Headers)
	return s
}

// expandTable expands variables or headers, all of whose values count as secrets.
func (x *expander) expandTable(table map[string]string) map[string]string {
	expanded := make(map[string]string, len(table))
	for _, key := range slices.Sorted(maps.Keys(table)) {
		value := x.expand(table[key])
		if value == "" && table[key] != "" {
			continue // Its variable is unset, so the server should find it unset.
		}
		expanded[key] = value

		x.secrets = append(x.secrets, value)
		if _, credential, ok := strings.Cut(value, " "); ok && strings.EqualFold(key, "Authorization") {
			x.secrets = append(x.secrets, credential)
		}
	}
	return expanded
}

func (x *expander) expand(text string) string {
	return coordPlaceholder().ReplaceAllStringFunc(text, func(placeholder string) string {
		if placeholder == "$${" {
			return "${"
		}
		inner := placeholder[len("${") : len(placeholder)-len("}")]
		name, fallback, hasFallback := strings.Cut(inner, ":-")
		value, isSet := x.lookup(name)
		switch {
		case value == "" && hasFallback:
			return fallback
		case x.err != nil:
		case strings.HasPrefix(name, "input:"):
			x.err = fmt.Errorf("coord cannot prompt for ${%s}; use an environment variable in its place", name)
		case !isSet:
			x.err = fmt.Errorf("the variable %s is not set; set it and run `coord servers`", name)
		}
		return value
	})
}

func (x *expander) lookup(name string) (value string, isSet bool) {
	switch {
	case namesProjectDir(name):
		return x.checkout, true // The caller's value may be another worktree.
	case name == "workspaceFolderBasename":
		return filepath.Base(x.checkout), true
	case name == "pathSeparator":
		return string(filepath.Separator), true
	case name == "userHome" || name == "HOME":
		value, isSet = x.env["HOME"]
		return value, isSet
	}
	value, isSet = x.env[name]
	if path, isFile := strings.CutPrefix(name, filePrefix); isFile {
		x.files = append(x.files, path)
	} else {
		x.variables = append(x.variables, name)
	}
	x.secrets = append(x.secrets, value)
	return value, isSet
}

// namesProjectDir reports whether a variable stands for the project's folder in any editor.
func namesProjectDir(name string) bool {
	if name == "workspaceFolder" || name == "PWD" {
		return true
	}
	return slices.ContainsFunc(editors.All(), func(e *editors.Editor) bool { return e.ProjectDirVariable == name })
}
