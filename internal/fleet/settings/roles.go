package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/text/modeltext"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxPromptBytes leaves room for a task in the line that is typed.
const maxPromptBytes = 2000

const leadPrompt = "You lead: other agents write the code. Split the work into small tasks with send_task, " +
	"for the role coder, with depends_on where one needs another's code. " +
	"Start workers with create_agent and no spec; they take ready tasks by themselves. " +
	"Then end your turn, since each outcome wakes you. " +
	"Read finished work with show_diff, and call land for what is good and has not landed."

// A Role is a way to start an agent.
type Role struct {
	Name        string
	Description string
	Prompt      string
	// Command is empty if an editor that is installed is to run.
	Command []string
	Setup   []string
	// Tools are the sets of tools that its agents are offered.
	Tools []string
	// Fallback names the role whose command takes over at a usage limit, if any.
	Fallback string
}

// A roleTable is a role in the file. What it leaves out is nil or empty.
type roleTable struct {
	Description string
	Prompt      *string
	Command     any
	Setup       any
	Tools       any
	Fallback    string
}

// builtInRoles exist without a table. A table of the same name changes only what it sets.
func builtInRoles() []Role {
	return []Role{{
		Name:        fleet.DefaultRole,
		Description: "An editor that is installed",
		Tools:       []string{toolsets.Core},
	}, {
		Name:        "lead",
		Description: "Plans the work, and has other agents do it",
		Prompt:      leadPrompt,
		Tools:       []string{toolsets.Core, toolsets.Fleet},
	}}
}

// addRoles adds the roles of the file and the built-in ones. Each gets fleetSetup unless it has a set-up.
func (c *Settings) addRoles(tables map[string]roleTable, fleetSetup []string) error {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if other, err := c.FindRole(name); err == nil {
			return fmt.Errorf("the roles %q and %q differ only in case; drop one", other.Name, name)
		}
		r, err := parseRole(name, tables[name], fleetSetup)
		if err != nil {
			return err
		}
		c.Roles = append(c.Roles, r)
	}

	var missing []Role
	for _, r := range builtInRoles() {
		if _, err := c.FindRole(r.Name); err != nil {
			r.Setup = fleetSetup
			missing = append(missing, r)
		}
	}
	c.Roles = append(missing, c.Roles...)
	return c.checkFallbacks()
}

func parseRole(name string, table roleTable, fleetSetup []string) (r Role, err error) {
	if err := names.Check("role's name", name); err != nil {
		return Role{}, err
	}
	r = Role{
		Name:        name,
		Description: table.Description,
		Setup:       fleetSetup,
		Tools:       []string{toolsets.Core},
		Fallback:    table.Fallback,
	}
	if builtIn, found := findRole(builtInRoles(), name); found {
		r.Prompt = builtIn.Prompt
		r.Tools = builtIn.Tools
	}

	if table.Prompt != nil {
		r.Prompt = *table.Prompt
	}
	if len(modeltext.OneLine(r.Prompt)) > maxPromptBytes {
		return Role{}, fmt.Errorf("roles.%s.prompt is over the limit of %d bytes; put it in a file that the prompt names",
			name, maxPromptBytes)
	}
	if table.Tools != nil {
		r.Tools, err = parseTools("roles."+name+".tools", table.Tools)
		if err != nil {
			return Role{}, err
		}
	}
	if table.Setup != nil {
		r.Setup, err = parseCommand("roles."+name+".setup", table.Setup)
		if err != nil {
			return Role{}, err
		}
	}
	r.Command, err = parseCommand("roles."+name+".command", table.Command)
	return r, err
}

// parseTools returns the sets that a setting lists, with core, without which no agent can end its task.
func parseTools(setting string, value any) ([]string, error) {
	given, ok := stringsOf(value)
	if !ok {
		return nil, fmt.Errorf(`%s must be a list such as ["core", "fleet"]`, setting)
	}
	sets, err := toolsets.Parse(append([]string{toolsets.Core}, given...)...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return sets, nil
}

// checkFallbacks allows roles to name each other, since their limits end at different times.
func (c *Settings) checkFallbacks() error {
	for _, r := range c.Roles {
		if r.Fallback == "" {
			continue
		}
		fallback, err := c.FindRole(r.Fallback)
		if err != nil {
			return fmt.Errorf("roles.%s.fallback: %w", r.Name, err)
		}
		if fallback.Name == r.Name {
			return fmt.Errorf("roles.%s.fallback names the role itself; name one that runs another editor", r.Name)
		}
	}
	return nil
}

// FindRole ignores case, and returns the default role for an empty name.
func (c *Settings) FindRole(name string) (Role, error) {
	if r, found := findRole(c.Roles, cmp.Or(name, fleet.DefaultRole)); found {
		return r, nil
	}
	var known []string
	for _, r := range c.Roles {
		known = append(known, r.Name)
	}
	return Role{}, errcode.NotFound.Errorf("no role %.40q in %s; there are: %s%s",
		name, FileName, strings.Join(known, ", "), names.DidYouMean(name, known))
}

func findRole(roles []Role, name string) (_ Role, found bool) {
	for _, r := range roles {
		if names.Fold(r.Name) == names.Fold(name) {
			return r, true
		}
	}
	return Role{}, false
}

// Fallbacks returns a role's fallback, then the fallback of that, and so on. Each role comes once.
func (c *Settings) Fallbacks(name string) []Role {
	var chain []Role
	r, found := findRole(c.Roles, name)
	for found {
		chain = append(chain, r)
		if _, isCycle := findRole(chain, r.Fallback); isCycle {
			break
		}
		r, found = findRole(c.Roles, r.Fallback)
	}
	if len(chain) == 0 {
		return nil
	}
	return chain[1:]
}
