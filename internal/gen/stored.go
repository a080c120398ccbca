package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/tools/go/packages"
)

// storedPromises lists each migration by a hash of its statements, since a store
// that has had one never gets an edit of it, and the keys of stored JSON.
func storedPromises(source map[string]*packages.Package) ([]string, error) {
	lines := shapes(source, map[string]string{
		"fleet_agents.record": "internal/fleet/local.record",
		"alerts.json":         "internal/alert.Settings",
	})
	files, _ := filepath.Glob("internal/store/migrations/*.sql") // the pattern is valid
	comment := regexp.MustCompile(`--.*`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		statements := oneLine(comment.ReplaceAllString(string(text), ""))
		lines = append(lines, fmt.Sprintf("migration %s: %x", filepath.Base(file), sha256.Sum256([]byte(statements))))
	}
	return lines, nil
}
