package install

// This file adds the commit check to one hook script, and takes it out again.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/text/shellwords"
)

const (
	// commitCheckMarker ends the line that runs the check.
	commitCheckMarker = " # added by coord"
	// renamedHookSuffix ends the new name of a hook that cannot take a line of shell.
	renamedHookSuffix = ".own"

	emptyHook = "#!/bin/sh\n"
	// wrapperHook takes the place of a hook that was renamed, and runs it.
	wrapperHook = emptyHook + `exec "$0` + renamedHookSuffix + `" "$@"` + "\n"
)

// AddCommitCheck makes the hook at path run command first. A shell script gains one
// line; any other hook is renamed and run after it. Where the program is
// missing, as on a teammate's machine, the line does nothing.
func AddCommitCheck(path string, command ...string) error {
	if _, err := os.Stat(path); err == nil && !isEnabledHook(path) {
		return fmt.Errorf("%s is switched off, so git would not run the check; make it executable or remove it", path)
	}
	script, editable, err := readGitHook(path)
	if err != nil {
		return err
	}
	if !editable {
		if err := renameGitHook(path); err != nil {
			return err
		}
		script = wrapperHook
	}

	shebang, rest, _ := strings.Cut(withoutCommitCheck(script), "\n")
	return writeGitHook(path, shebang+"\n"+commitCheckLine(command)+rest)
}

// RemoveCommitCheck undoes [AddCommitCheck], and reports whether there was anything to undo.
func RemoveCommitCheck(path string) (removed bool, _ error) {
	script, _, err := readGitHook(path)
	if err != nil {
		return false, err
	}
	switch rest := withoutCommitCheck(script); rest {
	case script:
		return false, nil
	case emptyHook:
		return true, os.Remove(path)
	case wrapperHook:
		return true, os.Rename(path+renamedHookSuffix, path)
	default:
		return true, writeGitHook(path, rest)
	}
}

func commitCheckLine(command []string) string {
	program := shellwords.Join(command[0])
	return fmt.Sprintf("[ ! -x %s ] || %s || exit 1%s\n", program, shellwords.Join(command...), commitCheckMarker)
}

func withoutCommitCheck(script string) string {
	var rest strings.Builder
	for line := range strings.Lines(script) {
		if !strings.HasSuffix(line, commitCheckMarker+"\n") {
			rest.WriteString(line)
		}
	}
	return rest.String()
}

// runsCommitCheck reports whether git would run the check with the hook at path.
func runsCommitCheck(path string) bool {
	script, _, err := readGitHook(path)
	return err == nil && withoutCommitCheck(script) != script && isEnabledHook(path)
}

// isEnabledHook reports whether there is a hook at path that git would run, which it does if
// the file is executable.
func isEnabledHook(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o100 != 0
}

// readGitHook returns the hook at path, or an empty one if there is none. It is editable if it
// is a shell script, and not a link to a file that others may share.
func readGitHook(path string) (script string, editable bool, _ error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) { // core.hooksPath can be /dev/null.
		return emptyHook, true, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return "", false, err
	}

	data, err := os.ReadFile(path) //nolint:gosec // git named it
	shebang, _, _ := strings.Cut(string(data), "\n")
	isShell := strings.HasPrefix(shebang, "#!") && slices.ContainsFunc(strings.Fields(shebang), func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(word))
	})
	return string(data), isShell, err
}

// renameGitHook moves a hook to where [wrapperHook] looks for it.
func renameGitHook(path string) error {
	renamed := path + renamedHookSuffix
	if _, err := os.Lstat(renamed); err == nil {
		return fmt.Errorf("%s is in the way; move it and try again", renamed)
	}
	return os.Rename(path, renamed)
}

func writeGitHook(path, script string) error {
	if err := durable.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(script), 0o755) // A file that exists keeps its own mode.
}
