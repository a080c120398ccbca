package codertest

import (
	"net/http"
	"strings"
)

// Value is a parameter's value.
type Value struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type template struct {
	name, title string
	parameters  []string
	presets     []string // each sets the system prompt to "You are a NAME."
	app         string   // the slug of its one app
}

// templates are three projects and one that is none. Of the projects, one has no presets, and one
// has no parameters either, as task templates since Coder 2.30.
func templates() []template {
	return []template{
		{
			name:       "shop",
			title:      "Web Shop",
			parameters: []string{"AI Prompt", "System Prompt", "cpu"},
			presets:    []string{"Coder", "Reviewer"},
		},
		{name: "bare", parameters: []string{"ai_prompt", "system_prompt"}},
		{name: "desktop", parameters: []string{"cpu"}, app: "code-server"},
		{name: "tasks", app: "ccw"},
	}
}

func templateOf(id string) (template, bool) {
	for _, t := range templates() {
		if id == "version-"+t.name || id == "template-"+t.name {
			return t, true
		}
	}
	return template{}, false
}

func presetID(name string) string { return "preset-" + strings.ToLower(name) }

func listTemplates(*http.Request) (int, any) {
	var all []object
	for _, t := range templates() {
		all = append(all, object{
			"id":                "template-" + t.name,
			"name":              t.name,
			"display_name":      t.title,
			"description":       "About " + t.name,
			"active_version_id": "version-" + t.name,
			"deprecated":        false,
		})
	}
	return http.StatusOK, all
}

func listParameters(r *http.Request) (int, any) {
	t, ok := templateOf(r.PathValue("id"))
	if !ok {
		return refuse(http.StatusNotFound, "No such version.")
	}
	var all []object
	for _, name := range t.parameters {
		all = append(all, object{"name": name, "type": "string", "default_value": "", "mutable": true})
	}
	return http.StatusOK, all
}

func listResources(r *http.Request) (int, any) {
	t, ok := templateOf(r.PathValue("id"))
	if !ok {
		return refuse(http.StatusNotFound, "No such version.")
	}
	agent := object{"name": "main", "apps": []object{{"slug": t.app}}}
	return http.StatusOK, []object{{"agents": nil}, {"agents": []object{agent}}}
}

func listPresets(r *http.Request) (int, any) {
	t, ok := templateOf(r.PathValue("id"))
	if !ok {
		return refuse(http.StatusNotFound, "No such version.")
	}
	var all []object // Coder answers null if there are none.
	for _, name := range t.presets {
		all = append(all, object{
			"ID": presetID(name), "Name": name, "DesiredPrebuildInstances": nil,
			"Parameters": []object{{"Name": t.parameters[1], "Value": "You are a " + name + "."}},
		})
	}
	return http.StatusOK, all
}
