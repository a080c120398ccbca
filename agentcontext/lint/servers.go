package lint

// This file finds the servers that cannot start. It starts none.

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/scrub"
)

func (l *linter) checkServers() {
	for _, config := range l.scanned.Configs {
		r := l.byID[config.ID]
		if r == nil || !r.Portable || isSample(r) {
			continue
		}
		for _, warning := range config.Warnings {
			l.log.add(finding{
				rule:     invalidConfig,
				severity: Warning,
				editor:   placeOf(r).owner,
				source:   r.Source,
				line:     lineNamedIn(warning),
				message:  scrub.Text(warning),
				fix:      "mend the file",
			})
		}
		for _, entry := range config.Entries {
			l.checkEntry(r, entry)
		}
	}
}

func (l *linter) checkEntry(config *row, entry mcpconfig.Entry) {
	f := finding{editor: placeOf(config).owner, source: config.Source}
	switch {
	case entry.Disabled:
	case entry.Err != nil:
		f.rule = invalidConfig
		f.line = lineNamedIn(entry.Err.Error())
		f.message = fmt.Sprintf("the server %s is invalid: %s", quote(entry.Name), scrub.Text(entry.Err.Error()))
		f.fix = "mend or remove the entry"
		l.log.add(f)
	case entry.Transport == mcpconfig.Stdio && entry.Unexpanded == "" && !entry.IsCoord():
		l.checkCommand(config, entry, f)
		l.checkScript(config, entry, f)
	}
}

// checkCommand reports a command that does not exist. That is an error if it is a path in the repository.
// Any other depends on what this machine has installed, and gives a warning.
func (l *linter) checkCommand(config *row, entry mcpconfig.Entry, f finding) {
	launch := mcpconfig.Spec{Transport: mcpconfig.Stdio, Command: entry.Command, Cwd: entry.Cwd}
	if len(launch.Variables()) > 0 {
		return // The editor's environment decides.
	}
	folder := l.abs(config.Folder)
	expanded, err := launch.Expand(folder, map[string]string{"HOME": l.repo.Home})
	if err != nil || strings.ContainsAny(expanded.Command, "${~") {
		return
	}

	f.rule = missingCommand
	f.line = lineOf(l.textOf(config), path.Base(entry.Command))
	program, _, hasArguments := strings.Cut(entry.Command, " ")
	runs := fmt.Sprintf("the server %s runs %s", quote(entry.Name), quote(program))
	file := resolve(resolve(folder, expanded.Cwd), expanded.Command)
	inRepo, _ := filepath.Rel(l.repo.Root, file)

	switch isPath := strings.Contains(expanded.Command, "/"); {
	case isPath && isProgram(file):
		return
	case isPath && l.isMissing(inRepo):
		f.message = runs + ", which does not exist"
		f.unlessIgnored = l.realPath(inRepo)
	case isPath && filepath.IsLocal(inRepo) && l.exists(inRepo):
		f.message = runs + ", which is not executable"
	case !isPath && (l.path == "" || entry.Env["PATH"] != "" || l.isOnPath(expanded.Command)):
		return
	default:
		f.severity = Warning
		f.message = runs + ", which is not installed on this machine"
	}
	f.fix = "install it, or correct the command"
	if hasArguments {
		f.message = runs + " with its arguments in the command's own name"
		f.fix = "give the arguments as a list of their own"
	}
	l.log.add(f)
}

// checkScript reports an interpreter whose first argument names a script that the repository lacks.
// That is a warning, since a build may make the script.
func (l *linter) checkScript(config *row, entry mcpconfig.Entry, f finding) {
	if len(entry.Args) == 0 || entry.Cwd != "" || !isInterpreter(entry.Command) {
		return
	}
	script := strings.TrimPrefix(entry.Args[0], "${workspaceFolder}/")
	file := path.Join(config.Folder, script)
	if !isScript(script) || !filepath.IsLocal(script) || !l.isMissing(file) || l.findAbove(config.Folder, script) != "" {
		return
	}
	f.rule = missingCommand
	f.severity = Warning
	f.line = lineOf(l.textOf(config), script)
	f.message = fmt.Sprintf("the server %s runs the script %s, which does not exist", quote(entry.Name), quote(script))
	f.fix = "build it, or correct the path"
	f.unlessIgnored = l.realPath(file)
	l.log.add(f)
}

func isInterpreter(command string) bool {
	return slices.Contains([]string{"node", "bun", "tsx", "python", "python3", "ruby", "php", "sh", "bash"}, path.Base(command))
}

// isScript reports whether an argument is the plain path of a script, with nothing for an editor or a shell to fill in.
func isScript(arg string) bool {
	extensions := []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".sh"}
	isPlain := !strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, `~%\`) && !isPlaceholderPath(arg)
	return isPlain && slices.Contains(extensions, path.Ext(arg))
}

// resolve returns the absolute form of a path that may be relative to dir.
func resolve(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

func (l *linter) isOnPath(name string) bool {
	return slices.ContainsFunc(filepath.SplitList(l.path), func(dir string) bool {
		return isProgram(filepath.Join(resolve(l.repo.Root, dir), name))
	})
}

func isProgram(file string) bool {
	info, err := os.Stat(file)
	return err == nil && !info.IsDir() && info.Mode()&0o111 != 0
}
