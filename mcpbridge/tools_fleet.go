package mcpbridge

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// fleetTools returns the tools of Fleet MCP, except for list_agents, which other sets
// have too. None of them takes a command to run: a model can only pick a role.
func fleetTools() []tool {
	name := text("agent_name", "").required()
	project := text("project", "See list_agent_projects. Default: this repository")
	dependsOn := list("depends_on", "Ids of tasks to finish first. It then starts with their code")

	tools := []tool{{
		name: "create_agent",
		doc: "Start a new agent in a worktree or workspace of its own. " +
			"With a spec it is busy once it is ready, then idle.",
		effect: openWorld,
		params: []param{
			text("name", "1 to 20 letters, digits and hyphens").required(),
			project,
			text("spec", "What it should do. Left out, it waits for work"),
			text("task", "Another name for spec").unlisted(),
			text("role", "See list_agent_roles. Default coder"),
			text("from", "The branch, tag or commit that it starts from. Default: your last commit"),
			dependsOn,
		},
		run: createAgent,
	}, {
		name:   "show_agent",
		doc:    "Show a fleet agent's status, role, spec and metadata.",
		effect: readOnly,
		params: []param{name, offsetParam()},
		run:    showAgent,
	}, {
		name:   "show_agent_task_history",
		doc:    "Page through a fleet agent's tasks, newest first.",
		effect: readOnly,
		params: historyParams(name, "20"),
		run:    showAgentHistory,
	}, {
		name:   "show_agent_log",
		doc:    "Page through a fleet agent's prompts, tool calls and replies, newest first.",
		effect: readOnly,
		params: historyParams(name, "1"),
		run:    showAgentLog,
	}, {
		name:   "start_agent_task",
		doc:    "Give an idle fleet agent a task.",
		effect: openWorld,
		params: []param{name, text("task_description", "One line. For more lines, use send_task").required(), dependsOn},
		run:    startAgentTask,
	}, {
		name:   "cancel_agent_task",
		doc:    "Interrupt a busy fleet agent. It stays alive, and turns idle.",
		effect: openWorld,
		params: []param{name},
		run:    cancelAgentTask,
	}, {
		name: "delete_agent",
		doc: "Remove a fleet agent, even a busy one. " +
			"A local agent's work is kept on its branch; a Coder workspace is destroyed.",
		effect: openWorld,
		params: []param{name, flag("landed", "Only if it has no task, and all its work has landed")},
		run:    deleteAgent,
	}, {
		name:   "list_agent_projects",
		doc:    "List the projects that agents can be created in.",
		effect: readOnly,
		params: []param{offsetParam()},
		run:    listAgentProjects,
	}, {
		name:   "list_agent_roles",
		doc:    "List the roles that a project's agents can have.",
		effect: readOnly,
		params: []param{project, offsetParam()},
		run:    listAgentRoles,
	}}

	tools = append(tools, localFleetTools(name)...)
	for i, t := range tools {
		tools[i] = asFleetTool(t)
	}
	return tools
}

// asFleetTool adds what all tools of the fleet set have in common.
func asFleetTool(t tool) tool {
	run := t.run
	t.sets = Fleet
	t.run = func(ctx context.Context, c *call) (fields, error) {
		if t.effect != readOnly {
			ctx = agentsocket.WithoutRetry(ctx) // Its effect lies outside the store.
		}
		f, err := run(ctx, c)
		if isRefusal(err) {
			f = refusalFields(err)
			f["status_code"] = httpStatus(errcode.Of(err))
			return f, nil
		}
		return f, err
	}
	return t
}

// httpStatus returns the number by which Fleet MCP's clients tell refusals apart.
func httpStatus(refusal errcode.Code) int {
	switch refusal {
	case errcode.Forbidden:
		return http.StatusForbidden
	case errcode.NotFound:
		return http.StatusNotFound
	case errcode.Conflict, errcode.Exists:
		return http.StatusConflict
	default:
		return http.StatusBadRequest
	}
}

func createAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.CreateFleetAgent(ctx, &coordv1.CreateFleetAgentRequest{
		Caller:    c.caller(),
		Environ:   c.packedEnviron(),
		Name:      c.text("name"),
		Project:   c.text("project"),
		Role:      c.text("role"),
		Spec:      cmp.Or(c.text("spec"), c.text("task")),
		From:      c.text("from"),
		DependsOn: c.list("depends_on"),
		Directory: workspace.WorkingFolder(),
	})
	return fields{"ok": true, "agent": fleetAgentFields(resp.GetAgent()), "message": resp.GetMessage()}, err
}

func showAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.GetFleetAgent(ctx, &coordv1.GetFleetAgentRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
	})
	if err != nil {
		return nil, err
	}

	f := fields{"ok": true}
	wholeSpec := resp.GetAgent().GetSpec()
	if c.has("offset") {
		addTextPage(f, "spec", wholeSpec, c.integer("offset"))
		return f, nil
	}
	f["agent"] = fleetAgentFields(resp.GetAgent())
	if resp.GetAgent().GetSpec() != wholeSpec {
		f["more"] = "the spec is cut; call again with offset 0 to read it"
	}
	return f, nil
}

func startAgentTask(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.StartFleetTask(ctx, &coordv1.StartFleetTaskRequest{
		Caller:      c.caller(),
		Environ:     c.packedEnviron(),
		Name:        c.text("agent_name"),
		Description: c.text("task_description"),
		DependsOn:   c.list("depends_on"),
	})
	return fields{
		"ok":      true,
		"agent":   fleetAgentFields(resp.GetAgent()),
		"task_id": resp.GetTaskId(),
		"message": resp.GetMessage(),
	}, err
}

func cancelAgentTask(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.CancelFleetTask(ctx, &coordv1.CancelFleetTaskRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
	})
	return fields{"ok": true, "agent": fleetAgentFields(resp.GetAgent()), "message": resp.GetMessage()}, err
}

func deleteAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.DeleteFleetAgent(ctx, &coordv1.DeleteFleetAgentRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
		Landed:  c.flag("landed", false),
	})
	return fields{
		"ok":           true,
		"agent":        fleetAgentFields(resp.GetAgent()),
		"saved_commit": resp.GetSavedCommit(),
		"message":      resp.GetMessage(),
	}, err
}

func listAgentProjects(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.ListFleetProjects(ctx, &coordv1.ListFleetProjectsRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
	})
	f := fields{"ok": true}
	addPage(f, "projects", resp.GetProjects(), c.integer("offset"), func(p *coordv1.FleetProject) any {
		return userjson.Terse(p)
	})
	return f, err
}

func listAgentRoles(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.ListFleetRoles(ctx, &coordv1.ListFleetRolesRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Project: c.text("project"),
	})
	f := fields{"ok": true}
	addPage(f, "roles", resp.GetRoles(), c.integer("offset"), func(r *coordv1.FleetRole) any {
		return userjson.Terse(r)
	})
	return f, err
}

// fleetAgentFields shows an agent, whose long texts it first cuts short in place.
// The whole spec can be read with show_agent.
func fleetAgentFields(a *coordv1.FleetAgent) fields {
	if a == nil {
		return nil
	}
	a.Spec = truncate(a.GetSpec(), resultBudget/3)
	if a.GetMetadata() != nil {
		a.Metadata["fleet_mcp_agent_spec"] = a.GetSpec()
	}
	a.LastOutput = truncate(a.GetLastOutput(), resultBudget/4)
	a.Pane = nil

	f := fieldsOf(userjson.Terse(a))
	f["last_task"] = keepEmpty(a.GetLastTask())
	f["created_at"] = isoTime(a.GetCreatedAt())
	return f
}

// isoTime writes a time in epoch milliseconds as Fleet MCP does.
func isoTime(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z") }
