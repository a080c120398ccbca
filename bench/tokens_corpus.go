package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A corpus is a month of transcripts as Claude Code writes them.
type corpus struct {
	// dir is where the editor keeps them. They lie in draftDir until they are published.
	dir      string
	draftDir string

	conversations []string
	size          float64 // in bytes
	responses     int
	tokens        int64

	random *rand.Rand
}

// writeTranscripts writes n transcripts of about that many bytes each.
func writeTranscripts(home string, n, size int) (*corpus, error) {
	c := &corpus{
		dir:      filepath.Join(home, ".claude", "projects", "shop"),
		draftDir: filepath.Join(home, "transcripts"),
		random:   rand.New(rand.NewPCG(1, 2)), //nolint:gosec // Each run is to get the same files.
	}
	if err := os.Mkdir(c.draftDir, 0o700); err != nil {
		return nil, err
	}
	const month = 30 * 24 * time.Hour
	for i := range n {
		id := c.newID()
		at := time.Now().Add(-month + month/time.Duration(n+1)*time.Duration(i))
		var text bytes.Buffer
		for text.Len() < size {
			at = at.Add(10 * time.Second)
			c.writeStep(&text, id, at)
		}
		c.conversations = append(c.conversations, id)
		c.size += float64(text.Len())
		if err := writeSynced(filepath.Join(c.draftDir, id+".jsonl"), text.Bytes()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// writeSynced leaves nothing for the disk to do while the store's writes are measured.
func writeSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(data)
	return err
}

// writeStep writes one response, on a line for each of its two blocks, and its tool's result.
func (c *corpus) writeStep(w *bytes.Buffer, conversation string, at time.Time) {
	const (
		head = `{"parentUuid":%q,"isSidechain":false,"message":`
		tail = `,"type":%q,"uuid":%q,"timestamp":%q,"userType":"external","cwd":"/home/pat/shop",` +
			`"sessionId":%q,"version":"2.1.358","gitBranch":"main"}` + "\n"
		response = `{"id":%q,"model":"claude-opus-4-5","role":"assistant","type":"message","content":[%s],` +
			`"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d,` +
			`"service_tier":"standard"}},"requestId":%q`
		result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":%q}]},` +
			`"toolUseResult":{"stdout":%[1]q,"stderr":""}`
		code = "\tif err := cart.Add(ctx, item); err != nil {\n\t\treturn fmt.Errorf(\"add %s to the cart: %w\", item.Name, err)\n\t}\n"
	)
	writeLine := func(kind, format string, args ...any) {
		fmt.Fprintf(w, head, c.newID())
		fmt.Fprintf(w, format, args...)
		fmt.Fprintf(w, tail, kind, c.newID(), at.UTC().Format("2006-01-02T15:04:05.000Z"), conversation)
	}

	id := c.newID()
	input := 1 + c.random.Int64N(50)
	cacheWrite := c.random.Int64N(4000)
	cacheRead := c.random.Int64N(150_000)
	output := 2 + c.random.Int64N(900)
	text := fmt.Sprintf(`{"type":"text","text":%q}`, strings.Repeat("The total leaves out the discount. ", 10))
	call := `{"type":"tool_use","id":"toolu_1","name":"Bash","input":{"command":"cat cart.go"}}`
	writeLine("assistant", response, "msg_"+id, text, input, cacheWrite, cacheRead, 1, "req_"+id)
	writeLine("assistant", response, "msg_"+id, call, input, cacheWrite, cacheRead, output, "req_"+id)
	writeLine("user", result, strings.Repeat(code, c.random.IntN(50)))

	c.responses++
	c.tokens += input + cacheWrite + cacheRead + output
}

func (c *corpus) newID() string {
	return fmt.Sprintf("%016x%016x", c.random.Uint64(), c.random.Uint64())
}

func (c *corpus) path(conversation string) string { return filepath.Join(c.dir, conversation+".jsonl") }

// publish moves all transcripts into place at once, so that none is read before the clock starts.
func (c *corpus) publish() error {
	if err := os.MkdirAll(filepath.Dir(c.dir), 0o700); err != nil {
		return err
	}
	return os.Rename(c.draftDir, c.dir)
}
