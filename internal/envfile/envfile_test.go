package envfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const envFile = "# c\nA=1\r\nexport B = \"two # words\"\nC='3' # c\nD=4 # c\nE=\nnothing\n"

func TestParse(t *testing.T) {
	if diff := cmp.Diff(map[string]string{"A": "1", "B": "two # words", "C": "3", "D": "4", "E": ""}, Parse(envFile)); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(envFile)
	f.Fuzz(func(t *testing.T, text string) {
		for name, value := range Parse(text) {
			if name == "" || strings.ContainsAny(name, "=\n") || !strings.Contains(text, value) {
				t.Fatalf("got %q=%q", name, value)
			}
		}
	})
}
