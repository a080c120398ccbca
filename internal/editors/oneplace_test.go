package editors_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors"
)

// mayNameEditors are the folders in which an editor's name is no rule about that editor.
var mayNameEditors = []string{
	// These play an editor, or run one, in order to test coord.
	"bench", "e2e", "promises", "torture", "internal/testenv",
	// There "claude" is a part of the name of an app in a Coder workspace.
	"internal/fleet/coder",
}

// A rule about one editor belongs in that editor's file, as a field of its value.
func TestOnlyAnEditorsOwnFileNamesIt(t *testing.T) {
	const root = "../.."
	foundInOwnFile := map[string]bool{}

	err := fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := file != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || entry.Name() == "node_modules" || slices.Contains(mayNameEditors, file)) {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || file == "internal/editors/list.go" {
			return nil
		}
		source, err := parser.ParseFile(token.NewFileSet(), path.Join(root, file), nil, 0)
		if err != nil {
			return err
		}
		// NAME_usage.go is as much the editor's own as NAME.go.
		owner, _, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".go"), "_")
		isEditorFile := path.Dir(file) == "internal/editors" && slices.Contains(editors.Names(), owner)
		for _, name := range namedEditors(source) {
			if isEditorFile {
				foundInOwnFile[name] = true
			} else {
				t.Errorf("%s names the editor %s; add a field to editors.Editor, and set it in internal/editors/%[2]s.go", file, name)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range editors.Names() {
		if !foundInOwnFile[name] {
			t.Errorf("the editor %s is not declared in internal/editors/%[1]s.go", name)
		}
	}
}

// namedEditors returns the editors whose name is a whole string in a file, or, in
// package editors, whose variable it uses. A help text is a longer string.
func namedEditors(file *ast.File) []string {
	var found []string
	note := func(word string) {
		if slices.Contains(editors.Names(), word) {
			found = append(found, word)
		}
	}
	// "cursor" is also a word of paging, so it counts only where it is compared.
	const ambiguous = "cursor"
	noteCompared := func(operands ...ast.Expr) {
		for _, operand := range operands {
			if stringValue(operand) == ambiguous {
				note(ambiguous)
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BasicLit:
			if text := stringValue(node); text != ambiguous {
				note(text)
			}
		case *ast.BinaryExpr:
			noteCompared(node.X, node.Y)
		case *ast.CaseClause:
			noteCompared(node.List...)
		case *ast.Ident:
			if file.Name.Name == "editors" {
				note(node.Name)
			}
		}
		return true
	})
	return found
}

// stringValue returns the value of a string literal, or "" for any other expression.
func stringValue(expr ast.Expr) string {
	literal, ok := expr.(*ast.BasicLit)
	if !ok {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value)
	return text
}
