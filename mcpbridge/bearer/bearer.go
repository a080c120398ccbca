// Package bearer owns the tokens of "coord mcp --http": one that all agents
// share, or a tokens.json that gives each its own.
package bearer

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/textfile"
	"github.com/agentcoord/coord/mcpbridge"
)

// maxFile is the size of the largest tokens.json.
const maxFile = 1 << 20

// Tokens is an [mcpbridge.Authenticator].
type Tokens struct {
	path        string
	sharedToken string

	mu      sync.RWMutex
	entries []entry
}

// An entry is one token. It keeps only the digest, so that comparing takes the
// same time whatever a token's length.
type entry struct {
	digest [sha256.Size]byte
	// agent is empty for the shared token.
	agent string
}

// Open reads the file at path. The shared token counts only if there is no such file.
func Open(path, shared string) (*Tokens, error) {
	t := &Tokens{path: path, sharedToken: strings.TrimSpace(shared)}
	err := t.Reload()
	return t, err
}

// Reload reads the file again. If it fails, the old tokens stay.
func (t *Tokens) Reload() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	byAgent, err := readFile(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		byAgent = map[string]string{"": t.sharedToken}
		err = t.checkSharedToken()
	}
	if err != nil {
		return err
	}

	t.entries = nil
	for agent, token := range byAgent {
		t.entries = append(t.entries, entry{digest: sha256.Sum256([]byte(token)), agent: agent})
	}
	return nil
}

func (t *Tokens) checkSharedToken() error {
	if t.sharedToken == "" {
		return fmt.Errorf(`no token to serve HTTP with; set AGENT_COORD_TOKEN, or write {"AGENT":"TOKEN"} to %s`, t.path)
	}
	if !isSendable(t.sharedToken) {
		return errors.New("AGENT_COORD_TOKEN holds a space or a control character, which no client can send")
	}
	return nil
}

// Authenticate compares token with every entry, so the time that it takes tells nothing.
func (t *Tokens) Authenticate(_ context.Context, token string) (grant mcpbridge.Grant, ok bool) {
	digest := sha256.Sum256([]byte(token))
	grant.Subject = hex.EncodeToString(digest[:])

	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, e := range t.entries {
		if subtle.ConstantTimeCompare(digest[:], e.digest[:]) == 1 {
			grant.Agent = e.agent
			ok = true
		}
	}
	return grant, ok
}

// Rename gives an agent's token to its new name, here and in the file. A token
// that the new name had before is revoked, as one name has one token.
func (t *Tokens) Rename(_ context.Context, from, to string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.entries, func(e entry) bool { return isSameAgent(e.agent, from) })
	if i < 0 {
		return nil
	}

	renamed := entry{digest: t.entries[i].digest, agent: to}
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool {
		return isSameAgent(e.agent, from) || isSameAgent(e.agent, to)
	})
	t.entries = append(t.entries, renamed)

	if err := renameInFile(t.path, from, to); err != nil {
		return fmt.Errorf("the token works for %q only until the server reloads; rename it in the file by hand: %w",
			to, err)
	}
	return nil
}

// renameInFile starts from the file as it is, to keep edits that are not loaded yet.
func renameInFile(path, from, to string) error {
	byAgent, err := readFile(path)
	if err != nil {
		return err
	}
	for agent, token := range byAgent {
		if isSameAgent(agent, from) {
			maps.DeleteFunc(byAgent, func(a, _ string) bool { return isSameAgent(a, from) || isSameAgent(a, to) })
			byAgent[to] = token
			break
		}
	}

	text, err := json.MarshalIndent(byAgent, "", "  ")
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path) // A link must not be replaced by a file.
	if err != nil {
		return err
	}
	return durable.WriteFile(target, append(text, '\n'), 0o600)
}

// readFile returns the file's tokens by agent. No error quotes a token.
func readFile(path string) (map[string]string, error) {
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, fmt.Errorf("read the tokens in %s: %w", path, err)
	}
	byAgent, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return byAgent, nil
}

func parse(text string) (map[string]string, error) {
	const shape = `it must be {"AGENT":"TOKEN"}`
	var byAgent map[string]string
	err := json.Unmarshal([]byte(text), &byAgent)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && strings.TrimSpace(text) != "" {
		line := 1 + strings.Count(text[:syntax.Offset], "\n")
		return nil, fmt.Errorf("line %d is not valid JSON, which has no comments or trailing commas; %s", line, shape)
	}
	if err != nil || len(byAgent) == 0 {
		return nil, errors.New(shape + ", with at least one token")
	}

	if err := validate(byAgent); err != nil {
		return nil, err
	}
	return byAgent, nil
}

// validate checks that each agent is there once, with a token of its own.
func validate(byAgent map[string]string) error {
	agentByToken := map[string]string{}
	seen := map[string]bool{}
	for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
		if err := names.Check("agent name", agent); err != nil {
			return err
		}
		token := byAgent[agent]
		switch {
		case !isSendable(token):
			return fmt.Errorf("the token of %q is empty, or holds a space or a control character", agent)
		case agentByToken[token] != "":
			return fmt.Errorf("%q and %q have the same token; give each its own", agentByToken[token], agent)
		case seen[names.Fold(agent)]:
			return fmt.Errorf("%q is there twice, as names that differ only in case are one agent", agent)
		}
		agentByToken[token] = agent
		seen[names.Fold(agent)] = true
	}
	return nil
}

// isSendable reports whether a client can put token in an Authorization header.
func isSendable(token string) bool {
	breaksHeader := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return token != "" && !strings.ContainsFunc(token, breaksHeader)
}

func isSameAgent(a, b string) bool { return names.Fold(a) == names.Fold(b) }
