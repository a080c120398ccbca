package servers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// A checkout is the servers of one working tree. The manager's lock guards it, and
// callers of its methods hold that.
type checkout struct {
	root string
	// env holds the variables that callers have sent, and is nil until one has. Editors
	// pass on different shares of the user's variables, so one makes up for what another
	// leaves out, and they come to share a process.
	env proc.Env
	// servers is sorted by name.
	servers   []*server
	relocated []ruleFile
}

// replaceServers takes the servers that the configs declare. Of those that it has,
// it keeps the ones that are unchanged, and stops the others.
func (c *checkout) replaceServers(declared []*server) {
	for _, old := range c.servers {
		i := slices.IndexFunc(declared, old.isSameAs)
		if i < 0 {
			old.retire()
			continue
		}
		old.settings = declared[i].settings
		declared[i] = old
	}
	c.servers = declared
}

// findServer returns the server of that name.
func (c *checkout) findServer(name string) (*server, error) {
	var all, variants []string
	for _, s := range c.servers {
		if s.name == name {
			return s, nil
		}
		all = append(all, s.name)
		if s.entry.Name == name {
			variants = append(variants, s.name)
		}
	}

	if len(variants) > 0 {
		return nil, errcode.Invalid.Errorf("the configs differ on the server %q; pick one of %q", name, variants)
	}
	hint := cmp.Or(names.DidYouMean(name, all), "; `coord servers` lists them")
	return nil, errcode.NotFound.Errorf("no server %q%s", name, hint)
}

// envOf returns the variables with which a caller's servers run.
func (c *checkout) envOf(environ []byte) proc.Env { return c.env.With(proc.UnpackEnv(environ)) }

// sharingServers returns the servers whose instructions, prompts and resources agents may use.
func (c *checkout) sharingServers() []*server {
	return slices.DeleteFunc(slices.Clone(c.servers), func(s *server) bool { return s.checkSharing() != nil })
}

// findSharingServer returns the server of that name, if it is among the sharing ones.
func (c *checkout) findSharingServer(name string) (*server, error) {
	s, err := c.findServer(name)
	if err != nil {
		return nil, err
	}
	return s, s.checkSharing()
}

// findSharedTool undoes [sharedName]. It returns the server, or nil, and the tool's own name.
func (c *checkout) findSharedTool(shared string) (_ *server, tool string) {
	serverName, tool, _ := strings.Cut(shared, "__")
	named, _ := c.findServer(serverName)
	if named != nil && named.tools.Named(tool) != nil {
		return named, tool
	}

	// The rare name that had to be sanitized cannot be split.
	for _, s := range c.servers {
		for _, t := range s.tools.All() {
			if sharedName(s.name, t.GetName()) == shared {
				return s, t.GetName()
			}
		}
	}
	return named, tool // Its tools may not be known yet.
}
