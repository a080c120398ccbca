package mcpbridge

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func everyKind() []param {
	return []param{
		text("text", "").nonEmpty(), text("source", "").oneOf("inbox", "room"), integer("limit", "").between(1, 500),
		integer("count", ""), flag("peek", ""), list("paths", ""), object("task", ""), options("attach", "", text("pane", "")),
	}
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestArgumentsAccepted(t *testing.T) {
	for raw, want := range map[string]args{
		``:     {},
		`null`: {},
		`{"text":null,"limit":null,"wait_for_previous":true,"other":1}`: {},
		`{"TEXT":"a","Limit":"5","peek":"true","source":"Inbox"}`:       {"text": "a", "limit": 5.0, "peek": true, "source": "inbox"},
		`{"message":"a","file":"[id].go"}`:                              {"text": "a", "paths": []string{"[id].go"}},
		`{"message":"a","text":"b","paths":"[\"c\"]"}`:                  {"text": "b", "paths": []string{"c"}},
		`{"paths":"[1]"}`: {"paths": []string{"[1]"}},
		`{"params":{"text":"wrapped","limit":5.0},"text":"flat"}`: {"text": "flat", "limit": 5.0},
		`{"params":7, "peek" : false }`:                           {"peek": false},
		`{"text":"\ud83d\ude00 \\ud83d \ufffd"}`:                  {"text": "😀 \\ud83d \ufffd"},
		`{"attach":{"pane":"%3"},"paths":["a"]}`:                  {"attach": args{"pane": "%3"}, "paths": []string{"a"}},
		`{"task":{"n":12345678901234567890}}`:                     {"task": &coordv1.Json{Text: `{"n":12345678901234567890}`}},
		`{"task":` + nested(maxDepth) + `}`:                       {"task": &coordv1.Json{Text: nested(maxDepth)}},
	} {
		got, _, err := parseArgs([]byte(raw), everyKind())
		if diff := cmp.Diff(want, got, protocmp.Transform()); err != nil || diff != "" {
			t.Errorf("%.60s: %v\n%s", raw, err, diff)
		}
	}
}

func TestArgumentsRefusedByName(t *testing.T) {
	for raw, want := range map[string]string{
		`[]`:                                  "must be a JSON object",
		`{"text":""}`:                         `"text" must not be empty`,
		`{"text":5}`:                          `"text" must be a string, not 5`,
		"{\"text\":\"a\xffb\"}":               `"text" is not valid UTF-8`,
		`{"text":"cut \ud83d"}`:               `"text" holds half of a UTF-16 surrogate pair`,
		`{"paths":["\ude00\ud83d"]}`:          `"paths" holds half`,
		`{"source":"mail"}`:                   `"source" must be one of inbox, room, not "mail"`,
		`{"limit":501}`:                       `"limit" must be from 1 to 500, not 501`,
		`{"limit":1.5}`:                       `"limit" must be a whole number`,
		`{"limit":"few"}`:                     `"limit" must be a number, not "few"`,
		`{"count":1e30}`:                      `"count" must be a whole number`,
		`{"peek":"yes"}`:                      `"peek" must be true or false`,
		`{"paths":1}`:                         `"paths" must be a list of strings`,
		`{"task":[]}`:                         `"task" must be an object`,
		`{"attach":{"pane":3}}`:               `"pane" must be a string`,
		`{"task":` + nested(maxDepth+1) + `}`: "limit of 64 levels",
		`{"text":"` + strings.Repeat("x", maxArgument+1) + `"}`: "over the limit of 1 MiB",
	} {
		if _, _, err := parseArgs([]byte(raw), everyKind()); err == nil || !strings.Contains(err.Error(), want) || isRefusal(err) {
			t.Errorf("%.60s: got %v, want the error %q", raw, err, want)
		}
	}
	if _, _, err := parseArgs(nil, []param{text("room", "").required()}); err == nil || err.Error() != `argument "room" is required` {
		t.Errorf("got %v", err)
	}
}

// FuzzArguments holds that no text is ever altered on its way in.
func FuzzArguments(f *testing.F) {
	f.Add(`{"text":"\ud83d\ude00\\","attach":{"pane":"\ud83d"},"task":{"a":["]"]}}`)
	f.Add(`{"params":{"text":"\udc00"}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		if !json.Valid([]byte(raw)) {
			return
		}
		got, _, _ := parseArgs([]byte(raw), everyKind())
		given := strings.ContainsRune(strings.ToValidUTF8(raw, ""), utf8.RuneError) || strings.Contains(strings.ToLower(raw), `\ufffd`)
		if strings.ContainsRune(got.text("text"), utf8.RuneError) && !given {
			t.Errorf("%q was read as %q", raw, got.text("text"))
		}
	})
}

func FuzzOutline(f *testing.F) {
	f.Add(`{"params":{"a":["}\"",{"id":1}]},"id":"x\\"}`, 9)
	f.Fuzz(func(t *testing.T, raw string, cut int) {
		var want struct {
			ID string `json:"id"`
		}
		if json.Unmarshal([]byte(raw), &want) != nil || len(raw) > maxOutline || cut < 0 || cut > len(raw) {
			return
		}
		var o outline
		o.scan([]byte(raw[:cut]))
		o.scan([]byte(raw[cut:]))
		got := want
		got.ID = ""
		if err := json.Unmarshal(o.topLevel, &got); err != nil || got != want || o.depth != 0 {
			t.Errorf("the outline of %q is %q at depth %d: %v", raw, o.topLevel, o.depth, err)
		}
	})
}

func FuzzPageText(f *testing.F) {
	f.Add("a\"\x01\u2028é😀\n", 3000)
	f.Fuzz(func(t *testing.T, piece string, times int) {
		if !utf8.ValidString(piece) || times < 0 || times > 5000 || len(piece) > 20 {
			return
		}
		whole, joined := strings.Repeat(piece, times), ""
		for offset, more := int64(0), true; more; {
			page := fields{}
			addTextPage(page, "text", whole, offset)
			if size := len(page.appendJSON(nil)); size > 10_000 {
				t.Fatalf("a page has %d bytes", size)
			}
			joined += string(page["text"].(keepEmpty))
			offset, more = page["nextOffset"].(int64)
		}
		if joined != whole {
			t.Error("the pages do not add up to the text")
		}
	})
}
