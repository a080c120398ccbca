package codertest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Workspace is one workspace. Change it only through [Server.Edit].
type Workspace struct {
	Name, Owner, Template, Preset string
	Values                        []Value
	// Build is the status of its latest build, and Lifecycle that of its agent.
	Build, Lifecycle string
	// Slug is that of its app, which App serves: at first an [AgentAPI].
	Slug      string
	Subdomain bool
	App       http.Handler
	// Reports are its app's statuses, oldest first.
	Reports []Report
	// OldReports is how many of them are from before its latest build.
	OldReports int
}

// Report is an app's status.
type Report struct{ State, Message string }

// Add adds a workspace that is running and ready.
func (s *Server) Add(name string) *AgentAPI {
	s.mu.Lock()
	defer s.mu.Unlock()
	api := &AgentAPI{}
	w := newWorkspace(name, "shop", api)
	w.Build = "running"
	s.workspaces = append(s.workspaces, w)
	return api
}

// newWorkspace returns a workspace whose first build has not started.
func newWorkspace(name, template string, api *AgentAPI) *Workspace {
	return &Workspace{
		Name:      name,
		Owner:     Owner,
		Template:  template,
		Build:     "pending",
		Lifecycle: "ready",
		Slug:      "ccw",
		App:       api,
	}
}

// Edit calls change with the workspace of that name, which must exist.
func (s *Server) Edit(name string, change func(*Workspace)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.workspaces[slices.IndexFunc(s.workspaces, func(w *Workspace) bool { return w.Name == name })])
}

func (w *Workspace) id() string { return "id-" + w.Owner + "-" + w.Name }

func (w *Workspace) subdomain() string { return w.Slug + "--main--" + w.Name + "--" + w.Owner }

func timestamp(i int) time.Time { return time.Date(2025, 1, 1, 0, 0, i, 0, time.UTC) }

func (w *Workspace) statuses() (all []object) {
	for i, r := range w.Reports {
		all = append(all, object{
			"id":         fmt.Sprint("status-", i),
			"created_at": timestamp(i),
			"state":      r.State,
			"message":    r.Message,
			"uri":        "",
		})
	}
	return all
}

func (w *Workspace) build() object {
	b := object{
		"id":                         "build-" + w.id(),
		"status":                     w.Build,
		"created_at":                 timestamp(w.OldReports),
		"template_version_id":        "version-" + w.Template,
		"template_version_preset_id": nil,
		"job":                        object{},
		"resources":                  []object{},
	}
	if w.Preset != "" {
		b["template_version_preset_id"] = w.Preset
	}
	if w.Build == "running" {
		apps := []object{
			{"slug": "code-server"},
			{"slug": w.Slug, "subdomain": w.Subdomain, "subdomain_name": w.subdomain(), "statuses": w.statuses()},
		}
		agent := object{"name": "main", "status": "connected", "lifecycle_state": w.Lifecycle, "apps": apps}
		b["resources"] = []object{{"agents": nil}, {"agents": []object{agent}}}
	}
	return b
}

func (w *Workspace) json() object {
	t, _ := templateOf("template-" + w.Template)
	o := object{
		"id":                    w.id(),
		"name":                  w.Name,
		"owner_name":            w.Owner,
		"template_name":         t.name,
		"template_display_name": t.title,
		"created_at":            timestamp(0),
		"latest_build":          w.build(),
		"latest_app_status":     nil,
	}
	if all := w.statuses(); len(all) > 0 {
		o["latest_app_status"] = all[len(all)-1]
	}
	return o
}

// withWorkspace finds the workspace that a path names.
func (s *Server) withWorkspace(handle func(*Workspace, *http.Request) (int, any)) handler {
	return func(r *http.Request) (int, any) {
		for _, w := range s.workspaces {
			if strings.TrimPrefix(r.PathValue("id"), "build-") == w.id() || w.isOwnAndNamed(r.PathValue("name")) {
				return handle(w, r)
			}
		}
		return refuse(http.StatusNotFound, "Nothing here, or not for you.")
	}
}

// isOwnAndNamed reports whether w is the signed-in user's workspace of that name.
func (w *Workspace) isOwnAndNamed(name string) bool {
	return w.Owner == Owner && strings.EqualFold(w.Name, name)
}

func (w *Workspace) get(*http.Request) (int, any) { return http.StatusOK, w.json() }

func (w *Workspace) getBuild(*http.Request) (int, any) { return http.StatusOK, w.build() }

func (w *Workspace) getParameters(*http.Request) (int, any) { return http.StatusOK, w.Values }

func (s *Server) list(r *http.Request) (int, any) {
	found := slices.Clone(s.workspaces)
	for term := range strings.FieldsSeq(r.FormValue("q")) {
		switch key, value, _ := strings.Cut(term, ":"); key {
		case "owner":
			if value == "me" {
				value = Owner
			}
			found = slices.DeleteFunc(found, func(w *Workspace) bool { return w.Owner != value })
		case "name":
			found = slices.DeleteFunc(found, func(w *Workspace) bool { return !strings.Contains(strings.ToLower(w.Name), value) })
		default:
			return refuse(http.StatusBadRequest, "No filter %q.", key)
		}
	}
	limit, limitErr := strconv.Atoi(cmp.Or(r.FormValue("limit"), "0"))
	offset, offsetErr := strconv.Atoi(cmp.Or(r.FormValue("offset"), "0"))
	if limitErr != nil || offsetErr != nil || limit < 0 || offset < 0 {
		return refuse(http.StatusBadRequest, "Bad paging.")
	}

	rest := found[min(offset, len(found)):]
	if limit > 0 {
		rest = rest[:min(limit, len(rest))]
	}
	page := []object{}
	for _, w := range rest {
		page = append(page, w.json())
	}
	return http.StatusOK, object{"workspaces": page, "count": len(found)}
}

func (s *Server) create(r *http.Request) (int, any) {
	var body struct {
		Name     string  `json:"name"`
		Template string  `json:"template_id"`
		Version  string  `json:"template_version_id"`
		Preset   string  `json:"template_version_preset_id"`
		Values   []Value `json:"rich_parameter_values"`
	}
	err := decode(r, &body)
	t, known := templateOf(body.Template + body.Version) // Both at once name no template.
	switch {
	case err != nil:
		return refuse(http.StatusBadRequest, "Bad body: %v", err)
	case len(body.Name) > 32 || !regexp.MustCompile(`^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$`).MatchString(body.Name):
		validations := []object{{"field": "name", "detail": "bad name"}}
		return http.StatusBadRequest, object{"message": "Not valid.", "validations": validations}
	case !known:
		return refuse(http.StatusBadRequest, "Give one template or one version.")
	case body.Preset != "" && !slices.ContainsFunc(t.presets, func(name string) bool { return presetID(name) == body.Preset }):
		return refuse(http.StatusBadRequest, "No such preset.")
	case slices.ContainsFunc(body.Values, func(v Value) bool { return !slices.Contains(t.parameters, v.Name) }):
		return refuse(http.StatusBadRequest, "No such parameter.")
	case slices.ContainsFunc(s.workspaces, func(w *Workspace) bool { return w.isOwnAndNamed(body.Name) }):
		return refuse(http.StatusConflict, "The name is taken.")
	}

	w := newWorkspace(body.Name, t.name, &AgentAPI{})
	w.Preset = body.Preset
	w.Values = body.Values
	s.workspaces = append(s.workspaces, w)
	return http.StatusCreated, w.json()
}

func (w *Workspace) isBuilding() bool {
	return slices.Contains([]string{"pending", "starting", "stopping", "canceling", "deleting"}, w.Build)
}

func (w *Workspace) startBuild(r *http.Request) (int, any) {
	var body struct{ Transition string }
	err := decode(r, &body)
	next := map[string]string{"start": "starting", "stop": "stopping", "delete": "deleting"}[body.Transition]
	switch {
	case err != nil || next == "":
		return refuse(http.StatusBadRequest, "Bad transition.")
	case w.isBuilding():
		return refuse(http.StatusConflict, "A build is under way.")
	}
	w.Build = next
	return http.StatusCreated, w.build()
}

func (w *Workspace) cancelBuild(*http.Request) (int, any) {
	if !w.isBuilding() {
		return refuse(http.StatusBadRequest, "The job has ended.")
	}
	w.Build = "canceled"
	return http.StatusOK, object{"message": "Marked as canceled."}
}
