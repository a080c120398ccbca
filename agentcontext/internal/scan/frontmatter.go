package scan

// This file reads the YAML header of a skill, rule, subagent or command.
//
// Many published files have a header that is not valid YAML and that their own
// editor accepts, so one that fails is read again line by line.

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentcoord/coord/internal/context/snapshot"
)

// maxHeader bounds the work of the YAML parser.
const maxHeader = 64 << 10

// frontmatter is what coord uses of a file's front matter.
type frontmatter struct {
	Name        string
	Description string
	// Globs come from "globs", "paths" or "applyTo".
	Globs []string
	// Always is "alwaysApply".
	Always bool
	// YAMLError says where and why the header is not strict YAML.
	YAMLError string
	// Fields has the start of every field, by its key in lower case.
	Fields map[string]string
}

// parseFrontmatter reads the header of text, which has LF line ends. A text without
// one gives the zero value. The error, like YAMLError, names the line in the file.
func parseFrontmatter(text string) (frontmatter, error) {
	block, err := cutFrontmatter(text)
	if err != nil || block == "" {
		return frontmatter{}, err
	}
	var h frontmatter
	fields, err := parseStrict(block)
	if err != nil {
		h.YAMLError = strings.TrimPrefix(err.Error(), "yaml: ")
		fields = parseLenient(block)
	}

	h.Fields = make(map[string]string, len(fields))
	for key, values := range fields {
		h.Fields[key] = snapshot.Clip(strings.Join(values, " "))
	}

	nameWords := strings.Fields(strings.Join(fields["name"], " "))
	h.Name = strings.Join(nameWords, " ")
	h.Description = strings.TrimSpace(strings.Join(fields["description"], " "))
	h.Always = strings.EqualFold(strings.Join(fields["alwaysapply"], ""), "true")
	for _, key := range []string{"globs", "paths", "applyto"} {
		for _, list := range fields[key] {
			h.Globs = append(h.Globs, splitGlobs(list)...)
		}
	}
	return h, nil
}

// CheckFrontmatter returns an error if the header of text is never closed or is too long.
func CheckFrontmatter(text string) error {
	_, err := cutFrontmatter(text)
	return err
}

// cutFrontmatter returns the header with the lines above it left blank, so that the
// parser's line numbers are the file's.
func cutFrontmatter(text string) (string, error) {
	var block strings.Builder
	number := 0
	openedAt := 0 // the line of the first ---
	for line := range strings.Lines(text) {
		number++
		switch mark := strings.TrimRight(line, " \t\n"); {
		case openedAt == 0 && mark == "---":
			openedAt = number
			line = "\n"
		case openedAt == 0 && mark != "":
			return "", nil
		case openedAt > 0 && mark == "---":
			return block.String(), nil
		case block.Len()+len(line) > maxHeader:
			return "", fmt.Errorf("line %d: the front matter is longer than 64 KiB; end it with a line of ---", max(openedAt, 1))
		}
		block.WriteString(line)
	}
	if openedAt == 0 {
		return "", nil
	}
	return "", fmt.Errorf("line %d: the front matter is never closed; end it with a line of ---", openedAt)
}

// parseStrict returns the texts under each top-level key, in lower case. It works on
// nodes, which keeps 1.10 from becoming 1.1 and never expands an alias.
func parseStrict(block string) (map[string][]string, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(block), &doc); err != nil {
		return nil, err
	}
	fields := map[string][]string{}
	if len(doc.Content) == 0 {
		return fields, nil
	}
	top := doc.Content[0]
	if top.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`line %d: expected "key: value"`, top.Line)
	}
	for i := 0; i+1 < len(top.Content); i += 2 { // Keys and values alternate.
		key := strings.ToLower(top.Content[i].Value)
		values := top.Content[i+1 : i+2]
		if values[0].Kind == yaml.SequenceNode {
			values = values[0].Content
		}
		fields[key] = nil
		for _, v := range values {
			if v.Kind == yaml.ScalarNode && v.Tag != "!!null" {
				fields[key] = append(fields[key], v.Value)
			}
		}
	}
	return fields, nil
}

// parseLenient takes each "key:" at the margin to start a value, which every other
// line continues.
func parseLenient(block string) map[string][]string {
	fields := map[string][]string{}
	key := ""
	for line := range strings.Lines(block) {
		if name, value, ok := strings.Cut(line, ":"); ok && isKey(name) {
			key = strings.ToLower(name)
			line = value
			fields[key] = nil
		}
		line = strings.TrimPrefix(strings.TrimSpace(line), "- ")
		isOnlySyntax := strings.Trim(line, "|>+-") == "" // It is empty, or only opens a block of text.
		if !isOnlySyntax && line[0] != '#' {
			fields[key] = append(fields[key], line)
		}
	}
	for _, lines := range fields {
		unquote(lines)
	}
	return fields
}

// isKey tells a key from a sentence's first word, such as "Examples" before a colon.
func isKey(word string) bool {
	if strings.EqualFold(word, "name") || strings.EqualFold(word, "description") {
		return true
	}
	isNoKeyChar := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '-' && r != '_'
	}
	startsInLowerCase := word != "" && 'a' <= word[0] && word[0] <= 'z'
	return startsInLowerCase && !strings.HasPrefix(word, "http") && !strings.ContainsFunc(word, isNoKeyChar)
}

// unquote drops a pair of quotes around a whole value.
func unquote(lines []string) {
	if len(lines) == 0 {
		return
	}
	last := len(lines) - 1
	if quote := lines[0][:1]; (quote == `"` || quote == "'") && strings.HasSuffix(lines[last], quote) {
		lines[0] = lines[0][1:]
		lines[last] = strings.TrimSuffix(lines[last], quote)
	}
}

// splitGlobs splits at the commas that are not inside braces.
func splitGlobs(list string) []string {
	if strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		list = list[1 : len(list)-1]
	}
	depth := 0
	onePerLine := strings.Map(func(r rune) rune {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && depth <= 0:
			return '\n'
		}
		return r
	}, list)
	var globs []string
	for glob := range strings.Lines(onePerLine) {
		glob = strings.Trim(glob, " \t\n\"'")
		if glob != "" {
			globs = append(globs, glob)
		}
	}
	return globs
}
