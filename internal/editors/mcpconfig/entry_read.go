package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
)

// entryReader reads the settings of one entry. It knows every editor's name for a
// setting, since people copy entries between editors. It keeps the first error
// and reads on.
type entryReader struct {
	owner  *editors.Editor // whose file the entry is in
	dir    string          // the folder of that file
	fields map[string]any

	used         map[string]bool // the keys that have been read
	unreadInside []string        // the keys of its tables that nothing has read, as "table.key"
	unexpanded   string          // a key with a placeholder that only the editor fills in
	warnings     []string
	err          error
}

// urlKeys are the spellings of a remote server's address.
var urlKeys = []string{"httpUrl", "url", "uri", "serverUrl"}

func readEntry(owner *editors.Editor, dir, name string, value any, line int) Entry {
	fields, isTable := value.(map[string]any)
	r := &entryReader{owner: owner, dir: dir, fields: fields, used: map[string]bool{}}
	if !isTable {
		r.fail(`the entry must be a table of settings with a "command" or a "url"`)
	}
	if name == "" {
		r.fail("the entry has no name")
	}

	e := Entry{Name: name}
	e.Spec = r.readSpec()
	if e.Transport != Stdio {
		e.OAuth = r.readOAuth()
	}
	e.Filter = r.readFilter()
	e.Timeouts = r.readTimeouts()
	enabled := r.readBool("enabled", true)
	disabled := r.readBool("disabled", false)
	e.Disabled = disabled || !enabled

	e.Unhonoured = r.unhonouredKeys()
	r.reportUnhonoured(e.Unhonoured)
	e.Unexpanded = r.unexpanded
	e.Warnings = r.warnings
	if r.err != nil {
		e.Err = atLine(line, r.err)
	}
	return e
}

// readSpec reads only the settings that apply to the entry's transport.
func (r *entryReader) readSpec() Spec {
	s := Spec{PerAgent: r.readBool("per_agent", false)}
	command, args := r.readCommand()
	url := r.readString(urlKeys...)
	s.Transport = r.readTransport(command != "")

	if s.Transport == Stdio {
		s.Command = command
		s.Args = args
		s.Cwd = r.readString("cwd")
		s.EnvFile = r.readString("envFile", "env_file")
		s.Env = r.readEnv()
		if strings.TrimSpace(command) == "" {
			r.fail(`the entry has no "command" to run and no "url" to dial`)
		}
		return s
	}

	s.URL = url
	s.Headers = r.readHeaders()
	switch {
	case url == "":
		r.fail(`the entry's "url" is missing or empty`)
	case strings.Contains(url, "${"): // It is checked once it is expanded.
	default:
		if err := checkURL(url); err != nil {
			r.fail(err.Error())
		}
	}
	return s
}

// readCommand reads the command, which is one text or a list, and its arguments.
func (r *entryReader) readCommand() (command string, args []string) {
	var argv []string
	switch key, value := r.take("command", "cmd"); value.(type) {
	case nil:
	case []any:
		argv = r.readList(key)
	case string:
		argv = []string{r.toString(key, value)}
	default:
		r.fail(fmt.Sprintf("%q must hold text", key))
	}
	if len(argv) == 0 {
		return "", nil
	}
	more := r.readList("args")
	return argv[0], slices.Concat(argv[1:], more)
}

func (r *entryReader) readTransport(hasCommand bool) Transport {
	name := strings.ToLower(r.readString("type", "transport"))
	switch strings.NewReplacer("-", "", "_", "").Replace(name) {
	case "stdio", "local":
		return Stdio
	case "http", "streamablehttp", "remote":
		return HTTP
	case "sse":
		return SSE
	case "":
		if _, url := r.take(urlKeys...); !hasCommand && url != nil {
			return HTTP
		}
	default:
		r.fail(`"type" must be stdio, http or sse`)
	}
	return Stdio
}

func (r *entryReader) readEnv() map[string]string {
	env := r.readTable("env", "environment", "envs")
	for _, name := range r.readVariableNames() {
		if _, set := env[name]; !set {
			env[name] = optionalPlaceholder(name)
		}
	}
	return env
}

// readVariableNames reads the list of variables to pass on. An item is a name, or a table
// with the name and the machine that has the variable.
func (r *entryReader) readVariableNames() []string {
	key, value := r.take("env_vars", "env_keys")
	items, ok := value.([]any)
	if !ok && value != nil {
		r.fail(fmt.Sprintf("%q must be a list", key))
	}
	var names []string
	for _, item := range items {
		if table, isTable := item.(map[string]any); isTable {
			if source := table["source"]; source != nil && source != "local" {
				r.fail(fmt.Sprintf("%q takes a variable from another machine, so coord leaves the server to its editor", key))
			}
			item = table["name"]
		}
		names = append(names, r.toString(key, item))
	}
	return names
}

func (r *entryReader) readHeaders() map[string]string {
	headers := r.readTable("headers", "http_headers")
	for header, name := range r.readTable("env_http_headers") {
		headers[header] = optionalPlaceholder(name)
	}
	if name := r.readString("bearer_token_env_var"); name != "" {
		headers["Authorization"] = "Bearer ${" + name + "}"
	}
	return headers
}

// fail makes the entry unusable. The first cause is the one that is reported.
func (r *entryReader) fail(cause string) {
	if r.err == nil {
		r.err = errors.New(cause)
	}
}

func (r *entryReader) warn(text string) {
	if !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

// take returns the first of keys that is set, with its value, and marks it as used.
func (r *entryReader) take(keys ...string) (string, any) {
	for _, key := range keys {
		if value := r.fields[key]; value != nil {
			r.used[key] = true
			return key, value
		}
	}
	return "", nil
}

func (r *entryReader) readBool(key string, ifUnset bool) bool {
	_, value := r.take(key)
	if value == nil {
		return ifUnset
	}
	b, ok := value.(bool)
	if !ok {
		r.fail(fmt.Sprintf("%q must be true or false, without quotes", key))
		return ifUnset
	}
	return b
}

func (r *entryReader) readString(keys ...string) string {
	key, value := r.take(keys...)
	if value == nil {
		return ""
	}
	return r.toString(key, value)
}

func (r *entryReader) readList(keys ...string) []string {
	key, value := r.take(keys...)
	items, ok := value.([]any)
	if !ok && value != nil {
		r.fail(fmt.Sprintf("%q must be a list", key))
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, r.toString(key, item))
	}
	return texts
}

func (r *entryReader) readTable(keys ...string) map[string]string {
	key, value := r.take(keys...)
	items, ok := value.(map[string]any)
	if !ok && value != nil {
		r.fail(fmt.Sprintf("%q must map names to values", key))
	}
	texts := make(map[string]string, len(items))
	for name, item := range items {
		if item != nil { // A null leaves the variable out.
			texts[name] = r.toString(key, item)
		}
	}
	return texts
}

// toString returns a value of the setting key as text, with its placeholders in
// coord's syntax. It takes numbers and booleans too, as in "PORT": 8080.
func (r *entryReader) toString(key string, value any) string {
	switch value := value.(type) {
	case string:
		text, hasForeign := translatePlaceholders(r.owner, r.dir, value)
		if hasForeign {
			r.warn(fmt.Sprintf("%q holds a placeholder that %s does not expand; it is passed on as written", key, r.owner.Name))
		}
		withoutFiles := strings.ReplaceAll(text, "${"+filePrefix, "")
		if private := r.owner.Config.PrivatePlaceholder; private != "" && strings.Contains(withoutFiles, private) {
			r.unexpanded = key
		}
		return text
	case json.Number, bool, int, int64, float64:
		return fmt.Sprint(value)
	}
	r.fail(fmt.Sprintf("%q must hold text", key))
	return ""
}
