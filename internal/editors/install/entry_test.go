package install

import (
	"strings"
	"testing"
)

func TestAnEntryThatCannotTellTheOpenFolderIsNotWired(t *testing.T) {
	const config = "home/.cursor/mcp.json"
	m := newMachine(t, nil, "cursor")
	m.apply(Wire)
	wired := m.read(config)
	if !strings.Contains(wired, `"${workspaceFolder}"`) || !must(Check(m.opts))[0].Wired {
		t.Fatalf("after init the entry is %s", wired)
	}

	m.write(config, strings.Replace(wired, "COORD_EDITOR_FOLDER", "OTHER", 1))
	if w := must(Check(m.opts))[0]; w.Wired || !w.Outdated {
		t.Errorf("without the folder it is %+v", w)
	}
}
