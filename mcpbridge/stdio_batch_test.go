package mcpbridge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func connectAt(t *testing.T, revision string) *client {
	c := start(t, deadConn{}, Options{})
	c.request("initialize", fields{"protocolVersion": revision, "capabilities": fields{}, "clientInfo": fields{"name": "test", "version": "1"}})
	return c
}

func TestBatchesInTheRevisionThatHasThem(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":"a","method":"ping"}`
	c := connectAt(t, batchRevision)
	c.write(`[{"jsonrpc":"2.0","method":"notifications/initialized"}]`) // It gets no answer.

	for line, want := range map[string]string{
		"[" + ping + `,{"jsonrpc":"2.0","id":2,"method":"tools/list"}]`: "2:true a:true",
		"[" + ping + "," + ping + "]":                                   "<nil>:false a:true",
		`[7,[],{"id":"b"}]`:                                             "<nil>:false <nil>:false b:false",
	} {
		c.write(line)
		answer, _ := c.lines.ReadBytes('\n')
		var responses []response
		if err := json.Unmarshal(answer, &responses); err != nil {
			t.Fatalf("%s: %v in %s", line, err, answer)
		}
		var got []string
		for _, r := range responses {
			got = append(got, fmt.Sprint(r.ID, ":", r.Error == nil))
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", line, got, want)
		}
	}

	for _, line := range []string{"[]", "[" + ping, "[" + strings.Repeat(ping+",", maxBatch) + ping + "]"} {
		c.write(line)
		if r := c.next(); r.Error == nil {
			t.Errorf("%.50s: got %+v", line, r)
		}
	}

	later := connectAt(t, "2025-06-18")
	later.write("[" + ping + "]")
	mustContain(t, later.next().Error.Message, "batches are not supported")
}

func TestABatchOverHTTP(t *testing.T) {
	s := serve(t, deadConn{})
	h := headers{"Authorization": "Bearer ann"}
	_, answer, _ := s.do(http.MethodPost, "/", strings.Replace(initialize, "2025-11-25", batchRevision, 1), h)
	h["Mcp-Session-Id"] = answer.Get("Mcp-Session-Id")

	_, _, text := s.do(http.MethodPost, "/", `[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","id":"b","method":"tools/list"}]`, h)
	mustContain(t, text, `"id":"a","result"`, `"id":"b","result"`)
}
