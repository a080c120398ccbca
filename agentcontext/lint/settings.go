package lint

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	settingsFile = ".coord.toml"
	// defaultMaxTokens is about 40 kB of English.
	defaultMaxTokens = 10_000
)

// settings are the table [lint] of .coord.toml.
type settings struct {
	disable   []string // names of rules
	exclude   []string // globs of paths
	clients   []string // names of editors
	maxTokens int64
}

// parseSettings reads the text of .coord.toml. A file that is no TOML gives the defaults,
// since that fault is a finding.
func parseSettings(text string) (*settings, error) {
	s := &settings{maxTokens: defaultMaxTokens}
	var file struct{ Lint any }
	isTOML := confedit.CheckTOML(text) == nil && toml.Unmarshal([]byte(text), &file) == nil
	if !isTOML || file.Lint == nil {
		return s, nil
	}
	table, isTable := file.Lint.(map[string]any)
	if !isTable {
		return nil, errcode.Invalid.Errorf(`%s: lint must be a table, such as [lint] with disable = ["drift"]`, settingsFile)
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if err := s.set(strings.ToLower(key), table[key]); err != nil {
			return nil, errcode.Invalid.Errorf("%s: lint.%.60s: %w", settingsFile, key, err)
		}
	}
	return s, nil
}

func (s *settings) set(key string, value any) (err error) {
	switch key {
	case "disable":
		s.disable, err = parseList(value, parseRuleName)
	case "exclude":
		s.exclude, err = parseList(value, parseExclusion)
	case "clients":
		s.clients, err = parseList(value, parseClient)
	case "max_tokens":
		s.maxTokens, _ = value.(int64)
		if s.maxTokens < 1 {
			err = errors.New("it takes a whole number above 0")
		}
	default:
		err = errors.New(`no such setting; there are disable = ["RULE"], exclude, clients and max_tokens`)
	}
	return err
}

// parseList reads a list of texts. A single text stands for a list of one.
func parseList(value any, parseItem func(string) (string, error)) ([]string, error) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	var list []string
	for _, item := range items {
		text, isText := item.(string)
		if !isText {
			return nil, errors.New("it takes a list of texts in quotes")
		}
		parsed, err := parseItem(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		list = append(list, parsed)
	}
	return list, nil
}

func parseRuleName(text string) (string, error) {
	name := strings.ToLower(text)
	if ruleIndex(name) < 0 {
		known := RuleNames()
		return "", fmt.Errorf("no rule %.60q; the rules are %s%s", text, strings.Join(known, ", "), names.DidYouMean(name, known))
	}
	return name, nil
}

func parseExclusion(text string) (string, error) {
	if !doublestar.ValidatePattern(text) {
		return "", fmt.Errorf("%.60q is no glob; close its brackets and braces", text)
	}
	return strings.TrimPrefix(path.Clean(text), "/"), nil
}

func parseClient(text string) (string, error) {
	_, err := editors.ByName(text)
	return text, err
}

// excludes reports whether a glob under exclude matches a path or one of its folders.
func (s *settings) excludes(source string) bool {
	return slices.ContainsFunc(s.exclude, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, source) || doublestar.MatchUnvalidated(glob+"/**", source)
	})
}
