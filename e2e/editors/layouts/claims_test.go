//go:build e2e && linux

package layouts

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// load is a row of `coord context --client`.
type load struct {
	Kind   string
	Source string
	State  string
	Reason string
	Tokens json.Number
}

// claims is what coord says of a layout.
type claims struct {
	// markers are those that should be in the editor's first request.
	markers []string
	// rows holds, by marker, what coord says of each row that has it.
	rows map[string][]string
}

// askCoord returns what coord expects the editor to load.
func askCoord(l *Layout, ed Editor) claims {
	var view struct{ Resources []load }
	l.must(json.Unmarshal([]byte(l.world.Coord("--json", "context", "--client", ed.Name)), &view))
	servers := listServers(l)
	l.world.Coord("daemon", "stop")

	c := claims{rows: map[string][]string{}}
	for _, row := range view.Resources {
		var markers []string
		switch row.Kind {
		case "mcp_config": // Its servers have rows of their own.
		case "mcp_server":
			markers = servers[row.Source]
		default:
			markers = markersIn(readSource(l, row))
		}
		for _, marker := range markers {
			c.rows[marker] = append(c.rows[marker], strings.TrimSpace(row.Source+" is "+row.State+". "+row.Reason))
		}
		c.markers = append(c.markers, row.atStart(ed, markers)...)
	}
	return c
}

// atStart returns those of a row's markers that its state puts in the first request.
func (row load) atStart(ed Editor, markers []string) []string {
	// A row that is loaded on demand costs tokens only if its description is listed.
	isListed := row.Tokens != "" && row.Tokens != "0" || row.Kind == "command" && ed.ReportsCommands
	switch {
	case row.State == "loaded", row.State == "on_demand" && isListed:
		return markers
	case row.State == "truncated":
		return slices.DeleteFunc(markers, func(marker string) bool { return strings.HasSuffix(marker, "z") })
	}
	return nil
}

// readSource returns the text of a row's file, or "" if it has none.
func readSource(l *Layout, row load) string {
	file := row.Source
	if !filepath.IsAbs(file) {
		file = filepath.Join(l.world.Repo, file)
	}
	if row.Kind == "skill" {
		file = filepath.Join(file, "SKILL.md")
	}
	text, _ := os.ReadFile(file) // A broken link is a row too.
	return string(text)
}

// listServers returns the markers in each server's command line, by coord's name for it.
func listServers(l *Layout) map[string][]string {
	var list struct{ Servers []json.RawMessage }
	l.must(json.Unmarshal([]byte(l.world.Coord("--json", "servers")), &list))
	markers := map[string][]string{}
	for _, text := range list.Servers {
		var server struct{ Name string }
		l.must(json.Unmarshal(text, &server))
		markers[server.Name] = markersIn(string(text))
	}
	return markers
}
