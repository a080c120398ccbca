// Package settings reads the tables of .coord.toml that concern the fleet and the landing of its work.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/internal/text/modeltext"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/textfile"
	"github.com/agentcoord/coord/proto/errcode"
)

// FileName is the file at the top of a checkout that has the settings.
const FileName = ".coord.toml"

const (
	maxFileBytes = 1 << 20
	// maxPromptBytes leaves room for a task in the line that is typed.
	maxPromptBytes = 2000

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
	// Roles always has the default role.
	Roles []Role
}

// A Role is a way to start an agent.
type Role struct {
	Name        string
	Description string
	Prompt      string
	// Command is empty if an editor that is installed is to run.
	Command []string
	Setup   []string
}

// fileTables is the shape of the file. A command or a set-up is a list of words, or one line.
type fileTables struct {
	Fleet struct {
		MaxAgents  *int   `toml:"max_agents"`
		StallAfter string `toml:"stall_after"`
		Setup      any
	}
	Roles map[string]roleTable
}

type roleTable struct {
	Description string
	Prompt      string
	Command     any
	Setup       any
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
	var file fileTables
	known := []string{"max_agents", "stall_after", "setup", "command", "prompt", "description"}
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
	setup, err := parseCommand("fleet.setup", file.Fleet.Setup)
	if err != nil {
		return nil, err
	}

	for _, name := range slices.Sorted(maps.Keys(file.Roles)) {
		if err := c.addRole(name, file.Roles[name], setup); err != nil {
			return nil, err
		}
	}
	if _, err := c.FindRole(fleet.DefaultRole); err != nil {
		builtIn := Role{Name: fleet.DefaultRole, Description: "An editor that is installed", Setup: setup}
		c.Roles = slices.Insert(c.Roles, 0, builtIn)
	}
	return c, nil
}

// addRole checks a role's table. The role gets fleetSetup unless the table has a set-up.
func (c *Settings) addRole(name string, table roleTable, fleetSetup []string) (err error) {
	if other, err := c.FindRole(name); err == nil {
		return fmt.Errorf("the roles %q and %q differ only in case; drop one", other.Name, name)
	}
	if len(modeltext.OneLine(table.Prompt)) > maxPromptBytes {
		return fmt.Errorf("roles.%s.prompt is over the limit of %d bytes; put it in a file that the prompt names",
			name, maxPromptBytes)
	}
	if err := names.Check("role's name", name); err != nil {
		return err
	}

	r := Role{Name: name, Description: table.Description, Prompt: table.Prompt, Setup: fleetSetup}
	r.Command, err = parseCommand("roles."+name+".command", table.Command)
	if err != nil {
		return err
	}
	if table.Setup != nil {
		r.Setup, err = parseCommand("roles."+name+".setup", table.Setup)
		if err != nil {
			return err
		}
	}
	c.Roles = append(c.Roles, r)
	return nil
}

// FindRole ignores case, and returns the default role for an empty name.
func (c *Settings) FindRole(name string) (Role, error) {
	var known []string
	for _, r := range c.Roles {
		if names.Fold(r.Name) == names.Fold(cmp.Or(name, fleet.DefaultRole)) {
			return r, nil
		}
		known = append(known, r.Name)
	}
	return Role{}, errcode.NotFound.Errorf("no role %.40q in %s; there are: %s%s",
		name, FileName, strings.Join(known, ", "), names.DidYouMean(name, known))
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
			cause = "the value is of the wrong type"
		}
		return fmt.Errorf("line %d: %s", line, cause)
	}
	return err
}

// checkUnknownKeys fails for the first key that is in one of the tables. The file's
// other tables are for their own readers to check.
func checkUnknownKeys(unknown []toml.DecodeError, tables, known []string) error {
	for _, e := range unknown {
		key := e.Key()
		if len(key) > 1 && slices.Contains(tables, strings.ToLower(key[0])) {
			line, _ := e.Position()
			return fmt.Errorf("line %d: no setting %s%s", line, strings.Join(key, "."), names.DidYouMean(key[len(key)-1], known))
		}
	}
	return nil
}

// parseCommand returns the arguments of the command that is the value of a setting.
func parseCommand(setting string, value any) ([]string, error) {
	errWrongType := fmt.Errorf(`%s must be a line such as "npm ci", or a list such as ["npm", "ci"]`, setting)
	switch value := value.(type) {
	case nil:
		return nil, nil
	case string:
		// A line goes to sh only if it has to, so that an editor in a plain line is recognised.
		if needsShell(value) {
			return []string{"/bin/sh", "-c", strings.ReplaceAll(value, "\r\n", "\n")}, nil
		}
		return strings.Fields(value), nil
	case []any:
		var argv []string
		for _, item := range value {
			word, ok := item.(string)
			if !ok {
				return nil, errWrongType
			}
			argv = append(argv, word)
		}
		return argv, nil
	}
	return nil, errWrongType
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
