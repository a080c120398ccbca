package main

import (
	"go/ast"
	"go/constant"
	"regexp"
	"strings"

	"golang.org/x/tools/go/packages"
)

// routePromises lists the string constants that look like a pattern of an
// http.ServeMux, in the packages that serve HTTP to other programs. A ServeMux
// cannot be asked for its patterns.
func routePromises(source map[string]*packages.Package) (lines []string) {
	route := regexp.MustCompile(`^((GET|HEAD|POST|PUT|PATCH|DELETE) /[\w./{}$-]*|/[a-z][\w/{}$-]*)$`)
	for path, pkg := range source {
		for server, top := range map[string]string{"hub": "internal/hub", "page": "internal/web", "mcp --http": "mcpbridge"} {
			if path != top && !strings.HasPrefix(path, top+"/") {
				continue
			}
			for expr, info := range pkg.TypesInfo.Types {
				_, isName := expr.(*ast.SelectorExpr) // another package's constant, which is listed there
				if v := info.Value; v != nil && !isName && v.Kind() == constant.String && route.MatchString(constant.StringVal(v)) {
					lines = append(lines, server+": "+constant.StringVal(v))
				}
			}
		}
	}
	return lines
}
