package meter

import (
	"bufio"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// outlineOf reads a line in pieces of that size.
func outlineOf(line string, pieceSize int) *outline {
	var o outline
	_, _ = o.readFrom(bufio.NewReaderSize(strings.NewReader(line), pieceSize))
	return &o
}

func TestAnOutlineEmptiesWhatIsLong(t *testing.T) {
	long := strings.Repeat("x", maxString+1)
	many := strings.Repeat(`{"a":"]"},`, maxArray)
	for line, want := range map[string]string{
		`{"a":"` + long + `\"","b":"\\"}`:       `{"a":"","b":"\\"}`,
		`{"a":[` + many + `[]],"b":[1]}`:        `{"a":[],"b":[1]}`,
		`{"a":["` + long + `",{"b":["kept"]}]}`: `{"a":["",{"b":["kept"]}]}`,
	} {
		for _, pieceSize := range []int{16, 17, bufferSize} {
			if got := string(outlineOf(line, pieceSize).kept); got != want {
				t.Errorf("in pieces of %d bytes got %.80s, want %s", pieceSize, got, want)
			}
		}
	}
}

// The outline of an object is an object, in whatever pieces it is read, and has all its numbers.
func FuzzOutline(f *testing.F) {
	f.Add(`{"a":"\\\"","b":[{"c":"`, `\"\\`, `"}],"n":1}`, uint16(700), uint8(0))
	f.Add(`{"n":2,"a":[`, `"}",[],`, `0]}`, uint16(5000), uint8(1))
	f.Add(`{"a":`, `]"`, ``, uint16(3), uint8(2))
	f.Fuzz(func(t *testing.T, head, middle, tail string, repeats uint16, extra uint8) {
		if len(middle)*int(repeats) > maxOutline/2 {
			return
		}
		line := strings.ReplaceAll(head+strings.Repeat(middle, int(repeats))+tail, "\n", "")
		o := outlineOf(line, 16+int(extra))

		var whole map[string]any
		if json.Unmarshal([]byte(line), &whole) != nil || whole == nil || o.tooLarge {
			return
		}
		var kept map[string]any
		if err := json.Unmarshal(o.kept, &kept); err != nil || !o.isObject() {
			t.Fatalf("the outline %.200q is no object: %v", o.kept, err)
		}
		if len(line) <= maxString && !reflect.DeepEqual(kept, whole) {
			t.Errorf("the short line %q has become %q", line, o.kept)
		}
		for key, value := range whole {
			if _, isNumber := value.(float64); isNumber && key != "" && len(key) < maxString/6 && kept[key] != value {
				t.Errorf("%q is %v, want %v", key, kept[key], value)
			}
		}
	})
}
