package snapshot

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/editors/rulefiles"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A Provider adds rows that are not files to a checkout's snapshot. It is called
// for every scan, one call at a time for a checkout, and must answer from what
// it already knows. A checkout that is gone gets a last call with no configs.
// After an error, its rows from before stand, so that the hash holds.
type Provider func(ctx context.Context, checkout string, configs []Config) ([]Row, error)

// Config is an MCP config file that a scan found and could read. Those of the
// checkout come before the user's. Those that are Aside follow, and then the files that hold only rules.
type Config struct {
	*mcpconfig.Config

	// ID, Source and Scope are those of its mcp_config row. A file of rules has only a Source.
	ID, Source, Scope string
	// Aside says that it counts only for some starts of an editor, as that of a subfolder, a plugin or a
	// moved home does.
	Aside bool
	// Err is set for a file of rules that could not be read.
	Err error
}

// RulesConfig returns a file that holds only rules as a config without entries.
func RulesConfig(f rulefiles.File) Config {
	return Config{
		Config: &mcpconfig.Config{Dialect: f.Dialect, Rules: f.Rules},
		Source: strings.ToValidUTF8(f.Path, "\ufffd"),
		Err:    f.Err,
	}
}

// Row is a resource from a [Provider]. Neither side changes it afterwards.
type Row struct {
	*coordv1.Resource

	// Content is stored under the resource's content hash.
	Content []byte
}

// NoteRow makes the row of a shared note of at most [MaxContent] bytes.
func NoteRow(name, author, text string) Row {
	content := []byte(text)
	return Row{
		Content: content,
		Resource: &coordv1.Resource{
			Id:          ID(Note, name),
			Kind:        Note,
			Source:      name,
			Scope:       Shared,
			Status:      OK,
			Name:        name,
			Author:      author,
			ContentHash: HashContent(content),
			SizeBytes:   int64(len(content)),
			Tokens:      EstimateTokens(text),
		},
	}
}
