package servers_test

import (
	"fmt"
	"os"
	"testing"
)

func TestAnEntryTakesInTheTextOfFiles(t *testing.T) {
	m := newMachine(t)
	m.Write("opencode.json", fmt.Sprintf(`{"mcp":{"db":{"type":"local","command":[%q,"-content","{file:word}"],`+
		`"environment":{"TOKEN":"{file:~/token}"}}}}`, mock))
	m.Write("word", "first\n")
	mustContain(t, m.Run("servers"), "~/token")

	mustContain(t, m.Run("servers", "trust", "db", "--wait", "1m"), "token: no such file")
	const secret = "s3cret ${HOME}"
	if err := os.WriteFile(m.homePath("token"), []byte("\uFEFF"+secret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, "the variable", m.call("db", "env", `{"name":"TOKEN"}`), secret)
	mustLack(t, m.Run("--json", "servers")+m.Run("--json", "context"), "s3cret")

	m.Write("word", "second\n")
	m.fails("untrusted", "servers", "call", "db", "pid", "{}")
}
