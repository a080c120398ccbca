package main

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/agentcoord/coord/internal/clitree"
)

// keyFinder reads the keys of --json off the types of what package cli prints.
// Running the commands instead would miss the keys within each empty list.
type keyFinder struct {
	info *types.Info
	// definitions has each function's body, and each variable's first value.
	definitions map[types.Object]ast.Node
	lines       []string
}

func keyPromises(pkg *packages.Package) []string {
	k := &keyFinder{info: pkg.TypesInfo, definitions: map[types.Object]ast.Node{}}
	for _, file := range pkg.Syntax {
		ast.Inspect(file, k.define)
	}
	paths := map[string]string{}
	for cmd := range commands(clitree.Root()) {
		paths[cmd.Short] = cmd.CommandPath()
	}
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && makesCommand(k.info.Defs[f.Name]) {
				k.commandsIn(f, paths)
			}
		}
	}
	return k.lines
}

func (k *keyFinder) define(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.FuncDecl:
		k.definitions[k.info.Defs[n.Name]] = n.Body
	case *ast.AssignStmt:
		for i, left := range n.Lhs {
			if name, ok := left.(*ast.Ident); ok && k.info.Defs[name] != nil && len(n.Lhs) == len(n.Rhs) {
				k.definitions[k.info.Defs[name]] = n.Rhs[i]
			}
		}
	}
	return true
}

func isCommand(t types.Type) bool { return t != nil && strings.HasSuffix(t.String(), "cobra.Command") }

func makesCommand(o types.Object) bool {
	f, ok := o.(*types.Func)
	return ok && f.Signature().Results().Len() == 1 && isCommand(f.Signature().Results().At(0).Type())
}

// commandsIn lists the keys of the commands that f makes. A command is known by
// its summary, or by the name of f where that is computed. What lies outside the
// literals, such as a RunE that is set later, belongs to the first.
func (k *keyFinder) commandsIn(f *ast.FuncDecl, paths map[string]string) {
	var first string
	for n := range ast.Preorder(f.Body) {
		if lit, ok := n.(*ast.CompositeLit); ok && isCommand(k.info.TypeOf(lit)) {
			name := cmp.Or(paths[k.summary(lit)], f.Name.Name)
			first = cmp.Or(first, name)
			k.follow(name, lit, map[types.Object]bool{})
		}
	}
	k.follow(cmp.Or(first, f.Name.Name), f.Body, map[types.Object]bool{})
}

func (k *keyFinder) summary(lit *ast.CompositeLit) string {
	for _, element := range lit.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && types.ExprString(pair.Key) == "Short" {
			return k.text(pair.Value)
		}
	}
	return ""
}

func (k *keyFinder) text(e ast.Expr) string {
	if v := k.info.Types[e].Value; v != nil && v.Kind() == constant.String {
		return constant.StringVal(v)
	}
	return ""
}

// follow finds what is printed in root and in the functions that it names.
func (k *keyFinder) follow(command string, root ast.Node, seen map[types.Object]bool) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CompositeLit:
			return n == root || !isCommand(k.info.TypeOf(n))
		case *ast.CallExpr:
			if fun, ok := n.Fun.(*ast.SelectorExpr); ok && (fun.Sel.Name == "print" || fun.Sel.Name == "printJSON") {
				k.value(command+": ", n.Args[0])
			}
		case *ast.Ident:
			if o := k.info.Uses[n]; k.definitions[o] != nil && !seen[o] && !makesCommand(o) {
				seen[o] = true
				k.follow(command, k.definitions[o], seen)
			}
		}
		return true
	})
}

// value lists the keys of an expression. Those of a map are in its literal.
func (k *keyFinder) value(at string, e ast.Expr) {
	lit := k.mapLiteral(e)
	if lit == nil {
		k.shape(at, k.info.TypeOf(e), nil)
		return
	}
	for _, element := range lit.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			k.value(at+"."+k.text(pair.Key), pair.Value)
		}
	}
}

// mapLiteral finds the literal behind a map, its variable, or the call that makes it.
func (k *keyFinder) mapLiteral(e ast.Expr) *ast.CompositeLit {
	t, source := k.info.TypeOf(e), ast.Node(e)
	if call, ok := e.(*ast.CallExpr); ok {
		e = call.Fun
	}
	if name, ok := e.(*ast.Ident); ok {
		source = k.definitions[k.info.Uses[name]]
	}
	if _, isMap := t.Underlying().(*types.Map); !isMap || source == nil {
		return nil
	}
	for n := range ast.Preorder(source) {
		if lit, ok := n.(*ast.CompositeLit); ok && types.Identical(k.info.TypeOf(lit), t) {
			return lit
		}
	}
	return nil
}

// shape lists the keys of a type. The tags of generated structs are the names of the proto's fields.
func (k *keyFinder) shape(at string, t types.Type, within []types.Type) {
	leaf := "any"
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		k.shape(at, u.Elem(), within)
		return
	case *types.Slice:
		if !types.Identical(u.Elem(), types.Typ[types.Byte]) {
			k.shape(at+"[]", u.Elem(), within)
			return
		}
	case *types.Map:
		k.shape(at+".*", u.Elem(), within)
		return
	case *types.Struct:
		if !strings.HasSuffix(t.String(), "v1.Json") && !slices.Contains(within, t) {
			k.fields(at, u, append(within, t))
			return
		}
	case *types.Basic:
		leaf = "number"
		if u.Info()&types.IsNumeric == 0 {
			leaf = types.Default(u).String()
		}
	}
	if !strings.HasSuffix(at, " ") { // a whole result of no known shape promises nothing
		k.lines = append(k.lines, at+" "+leaf)
	}
}

func (k *keyFinder) fields(at string, s *types.Struct, within []types.Type) {
	for i := range s.NumFields() {
		switch name, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ","); {
		case name == "" && s.Field(i).Embedded():
			k.shape(at, s.Field(i).Type(), within)
		case name != "-" && s.Field(i).Exported():
			k.shape(at+"."+cmp.Or(name, s.Field(i).Name()), s.Field(i).Type(), within)
		}
	}
}
