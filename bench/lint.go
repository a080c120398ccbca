package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// benchLint measures the lint of a large repository against a resync of it.
func benchLint(ctx context.Context, b *bench) error {
	m, err := b.newMachine(ctx)
	if err != nil {
		return err
	}
	files := b.scale(100_000)
	resources := b.scale(500)
	if err := fillRepository(ctx, m, files, resources); err != nil {
		return err
	}
	// A glob that matches nothing has to be tried on every file.
	rules := filepath.Join(m.Dir, ".claude", "rules")
	if err := os.Mkdir(rules, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(rules, "python.md"), []byte("---\npaths: '**/*.py'\n---\nUse types.\n"), 0o600); err != nil {
		return err
	}

	lintArgs := []string{"context", "lint", "--client", "claude,codex,gemini"}
	var found struct{ Findings []struct{} }
	if err := m.JSON(ctx, &found, lintArgs...); err != nil {
		return err
	}
	if len(found.Findings) < resources/2 {
		return fmt.Errorf("the lint has %d findings, though one editor misses %d files", len(found.Findings), resources/2)
	}

	// The two commands take turns, so that other load on the machine falls on both alike.
	var resync, lint samples
	for range b.scale(15) + 1 {
		for times, args := range map[*samples][]string{&resync: {"context", "resync"}, &lint: lintArgs} {
			cmd := m.Command(ctx, m.Bin, append([]string{"--json"}, args...)...)
			if err := times.add(cmd.Run); err != nil {
				return fmt.Errorf("%s: %w", args, err)
			}
		}
	}
	measure := fmt.Sprintf("`coord context lint` of %d files and %d resources, for three editors", files, resources)
	reportAtMost(measure, lint.median()/resync.median(), 2, "× resync")
	return nil
}
