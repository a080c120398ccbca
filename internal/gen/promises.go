package main

import (
	"context"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/agentcoord/coord/"

// A mode says what to do about a difference between the source and a list.
type mode string

const (
	check mode = "check" // fail
	add   mode = "add"   // record what is new, and fail on what is gone or changed
	reset mode = "reset" // record the source as it is
)

// keepPromises holds the source against the lists in promises/. A line states one
// fact, so a change shows as a line that is gone.
func keepPromises(ctx context.Context, m mode) error {
	if m != check && m != add && m != reset {
		return errors.New(usage)
	}
	tools, err := listTools(ctx)
	if err != nil {
		return err
	}
	source, err := load(ctx)
	if err != nil {
		return err
	}
	keys, keysErr := keyPromises(source["cli"])
	stored, storedErr := storedPromises(source)
	if err := errors.Join(keysErr, storedErr); err != nil {
		return err
	}
	lists := map[string][]string{
		"cli.txt":    commandPromises(),
		"tools.txt":  toolPromises(tools),
		"json.txt":   keys,
		"stored.txt": stored,
		"routes.txt": routePromises(source),
		"go.txt":     goPromises(source),
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		err = errors.Join(err, keepList(filepath.Join("promises", name), lists[name], m))
	}
	return err
}

func keepList(path string, now []string, m mode) error {
	now = slices.Compact(slices.Sorted(slices.Values(now)))
	if m != reset {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
		if gone := without(promised, now); len(gone) > 0 {
			return fmt.Errorf("%s promises what is now gone or changed:\n  %s", path, strings.Join(gone, "\n  "))
		}
		if added := without(now, promised); m == check && len(added) > 0 {
			return fmt.Errorf("%s lacks these; \"make gen\" adds them:\n  %s", path, strings.Join(added, "\n  "))
		}
	}
	if m == check {
		return nil
	}
	return os.WriteFile(path, []byte(strings.Join(now, "\n")+"\n"), 0o644)
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(others, line) })
}

// load type-checks the packages that hold promises, and returns them by their
// paths within the module.
func load(ctx context.Context) (map[string]*packages.Package, error) {
	all, err := packages.Load(&packages.Config{Context: ctx, Mode: packages.LoadSyntax, Fset: token.NewFileSet()}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(all) > 0 {
		return nil, errors.New("the source does not compile")
	}
	byPath := map[string]*packages.Package{}
	for _, pkg := range all {
		byPath[strings.TrimPrefix(pkg.PkgPath, module)] = pkg
	}
	return byPath, nil
}
