package legacyimport

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/host/durable"
)

const tokensFile = "tokens.json"

// copyTokens adds the folder's bearer tokens to those in stateDir. An agent or a
// token that is there already is left alone, since a rename may have moved it.
func (f *folder) copyTokens(stateDir string) error {
	var theirs map[string]string
	f.readJSON(tokensFile, &theirs)
	if len(theirs) == 0 {
		return nil
	}
	path := filepath.Join(stateDir, tokensFile)
	ours := map[string]string{}
	state := &folder{dir: stateDir, report: &Report{}}
	state.readJSON(tokensFile, &ours)
	if len(state.report.Skipped) > 0 || ours == nil {
		return fmt.Errorf("the tokens were not imported, as %s is not a JSON object of tokens; mend or remove it", path)
	}
	held := slices.Collect(maps.Values(ours))
	for agent, token := range theirs {
		if _, has := ours[agent]; !has && !slices.Contains(held, token) {
			ours[agent] = token
			f.report.Tokens++
		}
	}
	if f.report.Tokens == 0 {
		return nil
	}
	text, err := json.MarshalIndent(ours, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(path, append(text, '\n'), 0o600)
}
