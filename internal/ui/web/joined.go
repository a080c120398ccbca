package web

// This file serves the modules of the first screen in one response, since a browser spends
// far longer on a request than on the few kilobytes in it. The page also works as it is written.

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"strings"
)

// entryModule is the script that index.html names.
const entryModule = "app.js"

// serveFiles serves the page's files. The entry module comes with all that it imports, and each
// of those only passes on its part, so that a view which is loaded later shares their state.
func serveFiles(files fs.FS) http.Handler {
	plain := http.FileServerFS(files)
	scripts, err := joinModules(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		script, isJoined := scripts[strings.TrimPrefix(r.URL.Path, "/")]
		switch {
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		case isJoined:
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
			_, _ = io.WriteString(w, script) // It fails if the browser has gone.
		default:
			plain.ServeHTTP(w, r)
		}
	})
}

// A joiner puts modules one after another, each in a block of its own. It knows only the forms
// of import and export that the page uses, and no cycles.
type joiner struct {
	files   fs.FS
	imports *regexp.Regexp
	exports *regexp.Regexp
	// unknown matches an import or export that is left when those are replaced.
	unknown *regexp.Regexp

	joined strings.Builder
	// scripts has what is served in place of each module.
	scripts map[string]string
}

// joinModules returns what is served in place of the entry module and of each that it imports.
func joinModules(files fs.FS) (map[string]string, error) {
	j := &joiner{
		files:   files,
		imports: regexp.MustCompile(`(?m)^import (?:(\{\s*\w+(?:,\s*\w*)*\s*\})|\* as (\w+)) from "(\.[^"]+)";`),
		exports: regexp.MustCompile(`(?m)^export ((?:async function|function|class|const) (\w+))`),
		unknown: regexp.MustCompile(`(?m)^(?:import|export) .*`),
		scripts: map[string]string{},
	}
	j.joined.WriteString("export const modules = {};\n")
	if err := j.add(entryModule); err != nil {
		return nil, err
	}
	j.scripts[entryModule] = j.joined.String()
	return j.scripts, nil
}

// add appends a module after those that it imports, unless it is there already.
func (j *joiner) add(name string) error {
	if _, isAdded := j.scripts[name]; isAdded {
		return nil
	}
	source, err := fs.ReadFile(j.files, name)
	if err != nil {
		return err
	}

	body := string(source)
	exported := j.exportedNames(body)
	entry := "./" + strings.Repeat("../", strings.Count(name, "/")) + entryModule
	j.scripts[name] = fmt.Sprintf("import { modules } from %q;\nexport const { %s } = modules[%q];\n", entry, exported, name)

	for _, match := range j.imports.FindAllStringSubmatch(body, -1) {
		imported := path.Join(path.Dir(name), match[3])
		if err := j.add(imported); err != nil {
			return err
		}
		binding := fmt.Sprintf("const %s = modules[%q];", cmp.Or(match[1], match[2]), imported)
		body = strings.Replace(body, match[0], binding, 1)
	}
	body = j.exports.ReplaceAllString(body, "$1")
	if line := j.unknown.FindString(body); line != "" {
		return fmt.Errorf("%s cannot be joined with the other modules, because of the line %q", name, line)
	}

	fmt.Fprintf(&j.joined, "\n{ // %s\n%smodules[%q] = { %s };\n}\n", name, body, name, exported)
	return nil
}

// exportedNames returns the names that a module exports, with commas between them.
func (j *joiner) exportedNames(source string) string {
	var names []string
	for _, match := range j.exports.FindAllStringSubmatch(source, -1) {
		names = append(names, match[2])
	}
	return strings.Join(names, ", ")
}
