package local

import (
	"strings"
	"testing"
)

func TestAnIncidentHasNeitherAPanesLinesNorASecret(t *testing.T) {
	got := summarize("cannot open postgres://pat:hunter2hunter2@db/shop\nwhat the pane shows")
	if !strings.HasPrefix(got, "cannot open") || strings.Contains(got, "hunter2") || strings.Contains(got, "pane") {
		t.Errorf("got %q", got)
	}
}
