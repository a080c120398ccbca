package main

import (
	"cmp"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentcoord/coord/internal/text/userjson"
)

// jsonShape returns a line for each value in the JSON form of a type, with its path and
// its kind, such as "coord who: .agents[].name string". Each line starts with path. A
// path that ends in a space is only a label, and stands for the whole document.
//
// Outer are the structs that hold this type, which a recursive type meets again.
func jsonShape(path string, typ types.Type, outer []types.Type) []string {
	kind := "any"
	switch t := typ.Underlying().(type) {
	case *types.Pointer:
		return jsonShape(path, t.Elem(), outer)
	case *types.Slice:
		if !types.Identical(t.Elem(), types.Typ[types.Byte]) {
			return jsonShape(path+"[]", t.Elem(), outer)
		}
	case *types.Map:
		return jsonShape(path+".*", t.Elem(), outer)
	case *types.Struct:
		holdsAnyJSON := strings.HasSuffix(typ.String(), "v1.Json")
		if typ.String() == "time.Time" {
			kind = "time"
		} else if !holdsAnyJSON && !slices.Contains(outer, typ) {
			return jsonFields(path, t, append(outer, typ))
		}
	case *types.Basic:
		kind = "number"
		if t.Info()&types.IsNumeric == 0 {
			kind = types.Default(t).String()
		}
	}

	if isWholeDocument := strings.HasSuffix(path, " "); isWholeDocument {
		return nil // It has no keys, so it promises nothing.
	}
	return []string{path + " " + kind}
}

// jsonFields is [jsonShape] for the fields of a struct. It needs no special case for
// protobuf messages, since their generated tags have the names from the proto file.
func jsonFields(path string, s *types.Struct, outer []types.Type) []string {
	var entries []string
	for i := range s.NumFields() {
		field := s.Field(i)
		tag := reflect.StructTag(s.Tag(i)).Get("json")
		name, _, _ := strings.Cut(tag, ",")
		switch {
		case isInternalField(outer[len(outer)-1], name):
		case name == "" && field.Embedded():
			entries = append(entries, jsonShape(path, field.Type(), outer)...)
		case name != "-" && field.Exported():
			key := cmp.Or(name, field.Name())
			entries = append(entries, jsonShape(path+"."+key, field.Type(), outer)...)
		}
	}
	return entries
}

// isInternalField reports whether package userjson never prints a field of a type.
func isInternalField(owner types.Type, name string) bool {
	_, message, isProto := strings.Cut(owner.String(), "/proto/coord/v1.")
	return isProto && userjson.IsInternal(protoreflect.FullName("coord.v1."+message+"."+name))
}

// namedJSONShapes returns the [jsonShape] of some types. The map goes from a label that
// users know to a type, which is given as PACKAGE.NAME. A type that is not found has no
// lines, so its promises show as gone.
func namedJSONShapes(source packagesByPath, typeByLabel map[string]string) []string {
	var entries []string
	for label, fullName := range typeByLabel {
		path, name, _ := strings.Cut(fullName, ".")
		pkg := source[path]
		if pkg == nil {
			continue
		}
		if obj := pkg.Types.Scope().Lookup(name); obj != nil {
			entries = append(entries, jsonShape(label+": ", obj.Type(), nil)...)
		}
	}
	return entries
}
