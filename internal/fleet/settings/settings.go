// Package settings reads the tables of .coord.toml that concern the fleet and the landing of its work.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/textfile"
	"github.com/agentcoord/coord/proto/errcode"
)

// FileName is the file at the top of a checkout that has the settings.
const FileName = ".coord.toml"

const (
	maxFileBytes = 1 << 20

	defaultMaxAgents  = 30
	defaultStallAfter = 10 * time.Minute
)

// Settings are the fleet's part of .coord.toml, checked and with their defaults filled in.
type Settings struct {
	MaxAgents  int
	StallAfter time.Duration
	// MaxTaskTokens and MaxDailyTokens are 0 if there is no such budget.
	MaxTaskTokens  int64
	MaxDailyTokens int64
	// Roles always has the built-in ones.
	Roles []Role
}

// fileTables is the shape of the file. A command or a set-up is a list of words, or one line.
type fileTables struct {
	Fleet struct {
		MaxAgents  *int   `toml:"max_agents"`
		StallAfter string `toml:"stall_after"`
		Setup      any

		MaxTaskTokens  *int64 `toml:"max_task_tokens"`
		MaxDailyTokens *int64 `toml:"max_daily_tokens"`
	}
	Roles map[string]roleTable
}

// Read returns the defaults for a checkout that has no config file.
func Read(checkout string) (*Settings, error) {
	path := filepath.Join(checkout, FileName)
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	c, err := parse(text)
	if err != nil {
		return nil, errcode.Invalid.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// readFile returns "" for a file that does not exist.
func readFile(path string) (string, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", errcode.Invalid.Errorf("cannot read the fleet's settings: %w", err)
	}
	return text, nil
}

func parse(text string) (*Settings, error) {
	if err := checkBudgetsArePlaced(text); err != nil {
		return nil, err
	}
	var file fileTables
	known := []string{
		"max_agents", "stall_after", "max_task_tokens", "max_daily_tokens", "setup",
		"command", "prompt", "description", "tools", "fallback",
	}
	err := decode(text, &file, []string{"fleet", "roles"}, known)
	if err != nil {
		return nil, err
	}

	c := &Settings{MaxAgents: defaultMaxAgents, StallAfter: defaultStallAfter}
	if file.Fleet.MaxAgents != nil {
		c.MaxAgents = *file.Fleet.MaxAgents
		if c.MaxAgents < 1 {
			return nil, errors.New("fleet.max_agents must be 1 or more")
		}
	}
	if file.Fleet.StallAfter != "" {
		c.StallAfter, err = time.ParseDuration(file.Fleet.StallAfter)
		if err != nil || c.StallAfter <= 0 {
			return nil, errors.New(`fleet.stall_after must be a duration such as "10m"`)
		}
	}
	c.MaxTaskTokens, err = parseBudget("fleet.max_task_tokens", file.Fleet.MaxTaskTokens)
	if err != nil {
		return nil, err
	}
	c.MaxDailyTokens, err = parseBudget("fleet.max_daily_tokens", file.Fleet.MaxDailyTokens)
	if err != nil {
		return nil, err
	}

	setup, err := parseCommand("fleet.setup", file.Fleet.Setup)
	if err != nil {
		return nil, err
	}
	if err := c.addRoles(file.Roles, setup); err != nil {
		return nil, err
	}
	return c, nil
}

// parseBudget returns 0 for a budget that is left out.
func parseBudget(setting string, tokens *int64) (int64, error) {
	switch {
	case tokens == nil:
		return 0, nil
	case *tokens < 1:
		return 0, fmt.Errorf("%s must be 1 or more; leave it out for no budget", setting)
	}
	return *tokens, nil
}

// decode reads the TOML into file, and words the decoder's errors for the person who wrote it.
// The named tables may have no other keys than file has, whose names are known.
func decode(text string, file any, tables, known []string) error {
	if err := confedit.CheckTOML(text); err != nil {
		return err
	}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(file)

	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return checkUnknownKeys(unknown.Errors, tables, known)
	}
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := invalid.Position()
		// What follows "strconv." would quote the value.
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), ": strconv.")
		if strings.Contains(cause, " into struct field") {
			cause = "the value is of the wrong type" + typeHint(text, line, cause)
		}
		return fmt.Errorf("line %d: %s", line, cause)
	}
	return err
}

// typeHint says what the setting in a line takes, by the Go type that the decoder's cause ends with.
func typeHint(text string, line int, cause string) string {
	lines := strings.Split(text, "\n")
	key, _, isSetting := strings.Cut(lines[min(max(line, 1), len(lines))-1], "=")
	wanted := map[string]string{
		"int":     "a whole number",
		"int64":   "a whole number, such as 5_000_000",
		"float64": "a number",
		"bool":    "true or false",
		"string":  "text in quotes",
	}[cause[strings.LastIndexAny(cause, " *")+1:]]
	if !isSetting || wanted == "" {
		return ""
	}
	return fmt.Sprintf("; %.60s takes %s", strings.TrimSpace(key), wanted)
}

// checkUnknownKeys fails for the first key that is in one of the tables. The file's
// other tables are for their own readers to check.
func checkUnknownKeys(unknown []toml.DecodeError, tables, known []string) error {
	for _, e := range unknown {
		key := e.Key()
		line, _ := e.Position()
		switch table := strings.ToLower(key[0]); {
		case slices.Contains(tables, table+"s"):
			return fmt.Errorf("line %d: no table %s; did you mean %q?", line, key[0], table+"s")
		case len(key) > 1 && slices.Contains(tables, table):
			return fmt.Errorf("line %d: no setting %s%s", line, strings.Join(key, "."), names.DidYouMean(key[len(key)-1], known))
		}
	}
	return nil
}

// parseCommand returns the arguments of the command that is the value of a setting.
func parseCommand(setting string, value any) ([]string, error) {
	switch line, isLine := value.(string); {
	case value == nil:
		return nil, nil
	case isLine && needsShell(line):
		// A line goes to sh only if it has to, so that an editor in a plain line is recognised.
		return []string{"/bin/sh", "-c", strings.ReplaceAll(line, "\r\n", "\n")}, nil
	case isLine:
		return strings.Fields(line), nil
	}
	argv, ok := stringsOf(value)
	if !ok {
		return nil, fmt.Errorf(`%s must be a line such as "npm ci", or a list such as ["npm", "ci"]`, setting)
	}
	return argv, nil
}

// stringsOf returns the strings in a value that is one string, or a list of them.
func stringsOf(value any) (all []string, ok bool) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, false
		}
		all = append(all, text)
	}
	return all, true
}

// needsShell reports whether a line is more than a program and its arguments.
func needsShell(line string) bool {
	words := strings.Fields(line)
	if len(words) == 0 {
		return false
	}
	hasSyntax := strings.ContainsAny(line, "|&;<>()$`\\\"'*?[#~{\n")
	setsVariable := strings.Contains(words[0], "=")
	isBuiltin := slices.Contains([]string{"!", ".", ":", "cd", "exec", "exit"}, words[0])
	return hasSyntax || setsVariable || isBuiltin
}
