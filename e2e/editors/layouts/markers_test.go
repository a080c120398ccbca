//go:build e2e && linux

package layouts

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// An item is a file or a server whose fate is compared.
type item struct {
	// label names it in a failure.
	label string
	// start is its marker. Instructions have a second one, at their end.
	start, end string
	// excuse, if set, says why coord may be wrong about it.
	excuse string
}

// serverProgram is the name under which the test binary is a server with one tool.
const serverProgram = "marked-server"

var markerPattern = regexp.MustCompile(`mk\d{3}[az]`)

// markersIn returns the markers in a text, sorted and each once.
func markersIn(text string) []string {
	found := markerPattern.FindAllString(text, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

// newItem returns the markers of a new item.
func (l *Layout) newItem(label string, hasEnd bool) item {
	it := item{label: label, start: fmt.Sprintf("mk%03da", len(l.items))}
	if hasEnd {
		it.end = fmt.Sprintf("mk%03dz", len(l.items))
	}
	l.items = append(l.items, it)
	return it
}

// Instructions makes a file with a marker at each end, and the lines between them.
func (l *Layout) Instructions(file string, lines ...string) { l.Rule(file, "", lines...) }

// Rule is [Layout.Instructions] with front matter, unless that is empty.
func (l *Layout) Rule(file, frontMatter string, lines ...string) {
	it := l.newItem(file, true)
	text := strings.Join(slices.Concat([]string{it.start}, lines, []string{it.end}), "\n\n") + "\n"
	if frontMatter != "" {
		text = "---\n" + frontMatter + "\n---\n" + text
	}
	l.Write(file, text)
}

// Long makes instructions that have about so many bytes between their markers.
func (l *Layout) Long(file string, size int) {
	const line = "Keep each change small, and say in the commit why it is needed.\n"
	it := l.newItem(file, true)
	l.note("write %s: %s, %d bytes, %s", file, it.start, size, it.end)
	l.world.Write(l.Abs(file), it.start+"\n"+strings.Repeat(line, size/len(line))+it.end+"\n")
}

// Listed makes a file of which an editor lists only the description, such as a subagent.
// MARKER in the text stands for the marker, and belongs in that description.
func (l *Layout) Listed(file, text string) {
	l.Write(file, strings.ReplaceAll(text, "MARKER", l.newItem(file, false).start))
}

// Described is [Layout.Listed] for Markdown. The lines are added to its front matter.
func (l *Layout) Described(file, name string, lines ...string) {
	lines = append([]string{"name: " + name, "description: Use for MARKER"}, lines...)
	l.Listed(file, "---\n"+strings.Join(lines, "\n")+"\n---\nDo the work.\n")
}

// Skill makes a skill that is named after its folder. The lines are added to its front matter.
func (l *Layout) Skill(dir string, lines ...string) {
	l.Described(dir+"/SKILL.md", path.Base(dir), lines...)
}

// Name returns a name that nothing else in the layout has, provided that an item is made next.
func (l *Layout) Name(prefix string) string { return fmt.Sprintf("%s%d", prefix, len(l.items)) }

// Server returns the command line of a new server, for the caller to put in a config.
// It counts as loaded if the editor starts it.
func (l *Layout) Server(config, name string) (command string, args []string) {
	it := l.newItem("server "+name+" in "+config, false)
	return serverProgram, []string{it.start}
}

// Marker returns that of a new item, for the caller to put in a setting.
func (l *Layout) Marker(label string) string { return l.newItem(label, false).start }

// Excuse says why coord may disagree with the editor about the last item. That is then logged,
// and fails no test.
func (l *Layout) Excuse(reason string) { l.items[len(l.items)-1].excuse = reason }

// fate says in a word how much of an item is among the markers.
func (it item) fate(markers []string) string {
	hasStart := slices.Contains(markers, it.start)
	hasEnd := it.end == "" || slices.Contains(markers, it.end)
	switch {
	case hasStart && hasEnd:
		return "loaded"
	case hasStart:
		return "truncated"
	}
	return "absent"
}
