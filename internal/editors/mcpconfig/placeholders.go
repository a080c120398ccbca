package mcpconfig

import (
	"regexp"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/editors"
)

const varName = `[A-Za-z_][A-Za-z0-9_]*`

var (
	// anyPlaceholder matches what some editor would expand.
	anyPlaceholder = lazyRegexp(`\$\{[^}]*\}|\{file:(?:\{env:HOME\})?[^{}]+\}|\{env:` + varName + `\}|\$` + varName + `|\$\{`)
	// coordPlaceholder matches coord's syntax, in which $${ is a plain ${.
	coordPlaceholder = lazyRegexp(`\$\$\{|\$\{(` + varName + `|(?:input|file):[^}]*?)(:-[^}]*)?\}`)
	// shellBraces matches the whole of an [editors.ShellBraces].
	shellBraces = lazyRegexp(`^\$\{` + varName + `(:-[^}]*)?\}$`)
	// workspaceVariable matches the whole of an [editors.WorkspaceVariables]. One of
	// its two groups is coord's name for the variable.
	workspaceVariable = lazyRegexp(`^\$\{(?:env:(` + varName + `)|` +
		`(workspaceFolder|workspaceFolderBasename|userHome|pathSeparator|input:[^}]*))\}$`)
)

// lazyRegexp compiles on first use, which keeps that out of coord's start-up time.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// translatePlaceholders rewrites the placeholders that an editor expands as coord's,
// and escapes the rest. hasForeign says that there is one which the editor leaves alone.
// Dir is the folder of the config, as [folderOf] gives it.
func translatePlaceholders(owner *editors.Editor, dir, text string) (translated string, hasForeign bool) {
	if owner == &coordOwner {
		return text, false
	}
	translated = anyPlaceholder().ReplaceAllStringFunc(text, func(placeholder string) string {
		if own, ok := translatePlaceholder(owner.Config.Placeholders, dir, placeholder); ok {
			return own
		}
		if strings.HasSuffix(placeholder, "}") {
			hasForeign = true
		}
		return strings.ReplaceAll(placeholder, "${", "$${")
	})
	return translated, hasForeign
}

// translatePlaceholder returns coord's spelling of a placeholder that has one of the forms.
func translatePlaceholder(forms editors.Placeholders, dir, placeholder string) (string, bool) {
	if forms.Has(editors.WorkspaceVariables) {
		if groups := workspaceVariable().FindStringSubmatch(placeholder); groups != nil {
			return "${" + groups[1] + groups[2] + "}", true
		}
	}
	switch {
	case strings.HasPrefix(placeholder, "${"):
		return placeholder, forms.Has(editors.ShellBraces) && shellBraces().MatchString(placeholder)
	case strings.HasPrefix(placeholder, "{file:"):
		path := strings.TrimSuffix(strings.TrimPrefix(placeholder, "{file:"), "}")
		return filePlaceholder(dir, path), forms.Has(editors.FileBraces)
	case strings.HasPrefix(placeholder, "{env:"):
		return "${" + strings.TrimPrefix(placeholder, "{env:"), forms.Has(editors.EnvBraces)
	default:
		return "${" + strings.TrimPrefix(placeholder, "$") + "}", forms.Has(editors.BareDollar)
	}
}

// optionalPlaceholder returns the value that passes a variable on, if it is set.
func optionalPlaceholder(name string) string { return "${" + name + ":-}" }
