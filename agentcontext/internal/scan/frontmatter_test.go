package scan

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var withoutFields = cmpopts.IgnoreFields(frontmatter{}, "Fields")

type header = frontmatter

// In the cases, YAMLError is how that error begins.
var cases = map[string]struct {
	text string
	want header
}{
	"none":            {"# Title\n---\nname: no\n---\n", header{}},
	"empty":           {"---\n---\n", header{}},
	"plain":           {"---\nname: 1.10\ndescription: Say \"hi\"\n---\n", header{Name: "1.10", Description: `Say "hi"`}},
	"blank above":     {"\n--- \nName: a\n---", header{Name: "a"}},
	"literal":         {"---\ndescription: |\n  one\n  two\n\n---\n", header{Description: "one\ntwo"}},
	"nested name":     {"---\nmetadata:\n  name: inner\n---\n", header{}},
	"colon":           {"---\nname: 'a'\ndescription: Use when: asked\n---\n", header{Name: "a", Description: "Use when: asked", YAMLError: "line 3"}},
	"continued colon": {"---\ndescription: One.\n  Triggers on: two\nname: a\n---\n", header{Name: "a", Description: "One. Triggers on: two", YAMLError: "line 3"}},
	"not indented":    {"---\ndescription: >\nOne\nNote: two\nname: a\n---\n", header{Name: "a", Description: "One Note: two", YAMLError: "line "}},
	"bare globs":      {"---\nglobs: *.ts, src/*.{a,b}\nalwaysApply: true\n---\n", header{Globs: []string{"*.ts", "src/*.{a,b}"}, Always: true, YAMLError: "line 2"}},
	"bare list":       {"---\nglobs: [*.ts, \"*.go\"]\n---\n", header{Globs: []string{"*.ts", "*.go"}, YAMLError: "line 2"}},
	"paths":           {"---\npaths:\n  - \"**/*.go\"\n  - docs/**\n---\n", header{Globs: []string{"**/*.go", "docs/**"}}},
	"applyTo":         {"---\napplyTo: '**/*.ts,**/*.tsx'\n---\n", header{Globs: []string{"**/*.ts", "**/*.tsx"}}},
	"null globs":      {"---\ndescription:\nglobs: null\n---\n", header{}},
}

func TestParse(t *testing.T) {
	for name, tc := range cases {
		got, err := parseFrontmatter(tc.text)
		if tc.want.YAMLError != "" && strings.HasPrefix(got.YAMLError, tc.want.YAMLError) {
			got.YAMLError = tc.want.YAMLError
		}
		if diff := cmp.Diff(tc.want, got, withoutFields); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestHeaderWithoutEnd(t *testing.T) {
	for text, want := range map[string]string{
		"\n---\nname: a\n":                        "line 2: the front matter is never closed",
		"---\n" + strings.Repeat("a: b\n", 1<<14): "line 1: the front matter is longer than 64 KiB",
	} {
		if _, err := parseFrontmatter(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, tc := range cases {
		f.Add(tc.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := parseFrontmatter(text)
		if strings.Contains(h.Name, "\n") || slices.Contains(h.Globs, "") || err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%q reads as %+v, %v", text, h, err)
		}
		// A description in quotes comes back, and the body has no say.
		if len(text) > 4<<10 || !utf8.ValidString(text) {
			return
		}
		written := "---\nname: a\ndescription: " + strconv.QuoteToASCII(text) + "\n---\n" + text
		h, err = parseFrontmatter(written)
		if diff := cmp.Diff(header{Name: "a", Description: strings.TrimSpace(text)}, h, withoutFields); diff != "" || err != nil {
			t.Errorf("%q: %v %s", written, err, diff)
		}
	})
}
