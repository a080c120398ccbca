package loadrules_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
)

func allPatterns() []string {
	var patterns []string
	for _, p := range loadrules.All() {
		patterns = append(patterns, p.Pattern)
	}
	return patterns
}

// The order can decide a row of someone's coord.lock. A new place may stand anywhere.
func TestReleasedPlacesKeepTheirOrder(t *testing.T) {
	text, err := os.ReadFile("first_places.txt")
	if err != nil {
		t.Fatal(err)
	}
	var released []string
	for line := range strings.Lines(string(text)) {
		_, pattern, _ := strings.Cut(strings.TrimSpace(line), " ")
		released = append(released, pattern)
	}
	got := slices.DeleteFunc(allPatterns(), func(pattern string) bool { return !slices.Contains(released, pattern) })
	if diff := cmp.Diff(released, got); diff != "" {
		t.Error(diff)
	}
}

func TestEditorsReferOnlyToPlacesThatExist(t *testing.T) {
	patterns := allPatterns()
	for i, pattern := range patterns {
		if slices.Contains(patterns[:i], pattern) {
			t.Errorf("two editors list %s; one of them should have it in AlsoReads", pattern)
		}
	}
	for _, e := range editors.All() {
		used := slices.Clone(e.Context.AlsoReads)
		for _, shadow := range e.Context.Shadows {
			used = append(used, shadow.Winner, shadow.Loser)
		}
		for _, pattern := range used {
			if !slices.Contains(patterns, pattern) {
				t.Errorf("%s refers to %s, which no editor lists", e.Name, pattern)
			}
		}
		if e.Context.ImportDepth > loadrules.MaxHops {
			t.Errorf("%s follows imports further than a scan does", e.Name)
		}
	}
}
