package lint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/text/scrub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxPerFile is how many findings of one rule a file gets.
const maxPerFile = 50

// finding is what a check has to say.
type finding struct {
	rule string
	// severity is left empty for the rule's usual one.
	severity string
	// editor is nil if the finding concerns any.
	editor  *editors.Editor
	source  string
	line    int
	message string
	fix     string
	fixable bool
	// unlessIgnored is a path that is missing. If git ignores it, it is built or
	// private, so that its absence is no fault of the repository.
	unlessIgnored string
}

// findingLog collects the findings that the settings ask for, each once.
type findingLog struct {
	settings *settings
	findings []finding
	known    map[finding]bool
	perFile  map[ruleAndSource]int
}

type ruleAndSource struct{ rule, source string }

// wants reports whether a rule is on for a file.
func (log *findingLog) wants(rule, source string) bool {
	isFull := log.perFile[ruleAndSource{rule, source}] >= maxPerFile
	return !isFull && !slices.Contains(log.settings.disable, rule) && !log.settings.excludes(source)
}

func (log *findingLog) add(f finding) {
	if log.known[f] || !log.wants(f.rule, f.source) {
		return
	}
	if log.known == nil {
		log.known = map[finding]bool{}
		log.perFile = map[ruleAndSource]int{}
	}
	log.known[f] = true
	log.perFile[ruleAndSource{f.rule, f.source}]++
	log.findings = append(log.findings, f)
}

// finish asks git about all missing paths at once, and returns the findings that stand.
func (log *findingLog) finish(ctx context.Context, repo git.Repo) []*coordv1.LintFinding {
	missing := map[string]bool{}
	for _, f := range log.findings {
		if f.unlessIgnored != "" {
			missing[f.unlessIgnored] = true
		}
	}
	ignored := ignoredAmong(ctx, repo, slices.Sorted(maps.Keys(missing)))

	var standing []*coordv1.LintFinding
	for _, f := range log.findings {
		if !ignored[f.unlessIgnored] {
			standing = append(standing, f.toProto())
		}
	}
	return standing
}

// ignoredAmong returns those of the paths that git ignores. Outside a repository there are none.
func ignoredAmong(ctx context.Context, repo git.Repo, paths []string) map[string]bool {
	if len(paths) == 0 {
		return nil
	}
	ignored, _ := repo.IgnoredAmong(ctx, paths)
	return ignored
}

func (f finding) toProto() *coordv1.LintFinding {
	out := &coordv1.LintFinding{
		Rule:     f.rule,
		Severity: cmp.Or(f.severity, rules[ruleIndex(f.rule)].severity),
		Source:   f.source,
		Line:     int32(f.line),
		Message:  f.message,
		Fix:      f.fix,
		Fixable:  f.fixable,
	}
	if f.editor != nil {
		out.Client = f.editor.Name
	}
	return out
}

// quote makes words from a user's file fit for a message: short, visible and without credentials.
func quote(words string) string {
	return fmt.Sprintf("%.200q", scrub.Text(words))
}

// lineAt returns the number of the line that holds the byte at an offset.
func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// lineOf returns the number of the first line that holds part, or 0.
func lineOf(text, part string) int {
	offset := strings.Index(text, part)
	if offset < 0 {
		return 0
	}
	return lineAt(text, offset)
}

// lineNamedIn returns the line that a parser's error speaks of, or 0.
func lineNamedIn(message string) int {
	_, rest, _ := strings.Cut(message, "line ")
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	line, _ := strconv.Atoi(digits)
	return line
}
