package lint

// This file finds credentials. Package scrub knows their forms, but would rather mask too much than too little.
// So of what it finds, only that counts which could be a real one, and no placeholder or example.

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/scrub"
)

const (
	// minKeyLength is the length of the shortest credential in prose, and minPasswordLength that in a config or a URL.
	minKeyLength      = 16
	minPasswordLength = 8
	// fullKeyLength is the length from which a key is too long to have been typed as an example.
	fullKeyLength = 36
	// minChanges is how often a generated key goes from one kind of character to another.
	minChanges = 4

	pemStart = "-----BEGIN "
)

func (l *linter) checkCredentials(doc document) {
	offsets := privateKeysIn(doc.text)
	offset := 0
	for line := range strings.Lines(doc.text) {
		if hasCredential(line, doc.isSettings()) {
			offsets = append(offsets, offset)
		}
		offset += len(line)
	}
	for _, value := range l.namedSecretsOf(doc.row) {
		if offset := strings.Index(doc.text, value); offset >= 0 && isRealPassword(value) {
			offsets = append(offsets, offset)
		}
	}

	for _, offset := range offsets {
		if !l.log.wants(credential, doc.file) {
			break
		}
		l.log.add(finding{
			rule:    credential,
			source:  doc.file,
			line:    lineAt(doc.text, offset),
			message: "the line has a credential, which everyone with the repository can read",
			fix:     "revoke it, and name an environment variable in its place",
		})
	}
}

func hasCredential(line string, inSettings bool) bool {
	hasLogin := strings.Contains(line, "@") && strings.Contains(line, "://")
	isWorthALook := hasLogin || hasKeyLikeWord(line) || inSettings && mayNameSecret(line)
	if !isWorthALook { // This only saves time.
		return false
	}
	return slices.ContainsFunc(scrub.Find(line), func(span scrub.Span) bool {
		value := line[span.Start:span.End]
		rest := line[span.End:]
		switch host, inURL := strings.CutPrefix(rest, "@"); {
		case strings.HasPrefix(rest, "...") || strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "*"):
			return false
		case inURL:
			return isRealPassword(value) && isRealHost(host)
		case inSettings && mayNameSecret(line[:span.Start]):
			return isRealPassword(value)
		}
		return isRealKey(value)
	})
}

func mayNameSecret(text string) bool {
	return containsAny(strings.ToLower(text), "pass", "secret", "token", "key", "auth")
}

// hasKeyLikeWord reports whether a line has a word that could be a key, or a part of one.
func hasKeyLikeWord(line string) bool {
	const minUnbroken = 24
	// Each long word covers one of these places, so most bytes need no look.
	for probe := minKeyLength - 1; probe < len(line); probe += minKeyLength {
		start, end := probe, probe
		for end < len(line) && isKeyByte(line[end]) {
			end++
		}
		for start > 0 && end > probe && isKeyByte(line[start-1]) {
			start--
		}
		probe = end
		word := line[start:end]
		if len(word) < minKeyLength {
			continue
		}
		lastPart := word[strings.LastIndexAny(word, "_-")+1:]
		if len(lastPart) >= minUnbroken || strings.ContainsAny(word, "0123456789") && changesOfKind(word) >= minChanges {
			return true
		}
	}
	return false
}

func isKeyByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '+'
}

// privateKeysIn returns where the private keys start that have a body.
func privateKeysIn(text string) []int {
	const minBodyLine = 60
	if !strings.Contains(text, pemStart) {
		return nil
	}
	var offsets []int
	for _, span := range scrub.Find(text) {
		block := text[span.Start:span.End]
		isBodyLine := func(word string) bool { return len(word) >= minBodyLine && !strings.Contains(word, "...") }
		if strings.Contains(block, pemStart) && strings.Contains(block, "-----END ") && slices.ContainsFunc(strings.Fields(block), isBodyLine) {
			offsets = append(offsets, span.Start)
		}
	}
	return offsets
}

// namedSecretsOf returns the values in a config that a variable, a header or a flag calls a secret.
// A flag and its value often stand on two lines.
func (l *linter) namedSecretsOf(r *row) []string {
	var values []string
	for _, config := range l.scanned.Configs {
		if config.ID != r.Id {
			continue
		}
		for _, entry := range config.Entries {
			values = append(values, namedSecretsIn(entry)...)
		}
	}
	return values
}

func namedSecretsIn(entry mcpconfig.Entry) []string {
	namesSecret := func(name string) bool { return mcpconfig.NamesSecret(name) && !isAboutSecret(name) }
	var values []string
	for _, table := range []map[string]string{entry.Env, entry.Headers} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if namesSecret(name) && isRealKey(table[name]) {
				values = append(values, table[name])
			}
		}
	}
	for i := 1; i < len(entry.Args); i++ {
		if flag := entry.Args[i-1]; strings.HasPrefix(flag, "-") && namesSecret(flag) {
			values = append(values, entry.Args[i])
		}
	}
	return values
}

// isAboutSecret reports whether a name such as OAUTH_CLIENT_ID is that of something which is no secret itself.
func isAboutSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{
			"id", "file", "path", "url", "uri", "name", "env", "var", "type", "mode", "method", "public", "publishable",
		}, word)
	})
}

// isRealPassword reports whether a value that is called a secret could be one.
func isRealPassword(value string) bool {
	isPath := strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~") ||
		strings.Contains(value, "://")
	isMixed := strings.ContainsFunc(value, unicode.IsLetter) && (strings.ContainsFunc(value, unicode.IsDigit) || changesOfKind(value) >= 8)
	return len(value) >= minPasswordLength && isMixed && !isPath && !isVariableName(value) && !isExample(value)
}

// isRealKey reports whether a value looks as if a machine had made it up.
func isRealKey(value string) bool {
	isCode := strings.ContainsAny(value, "()[] ")
	hasIssuer := len(scrub.Find(value)) > 0 // Its form alone gives it away.
	isLongEnough := len(value) >= minKeyLength && !isCode
	return isLongEnough && isRealPassword(value) && (changesOfKind(value) >= minChanges || hasIssuer && len(value) >= fullKeyLength)
}

// changesOfKind counts how often a value goes from digits to letters and back, or from a small letter to a capital.
func changesOfKind(value string) int {
	changes := 0
	previous := ' '
	for _, r := range value {
		betweenDigitAndLetter := unicode.IsDigit(previous) && unicode.IsLetter(r) || unicode.IsLetter(previous) && unicode.IsDigit(r)
		if betweenDigitAndLetter || unicode.IsLower(previous) && unicode.IsUpper(r) {
			changes++
		}
		previous = r
	}
	return changes
}

func isVariableName(value string) bool {
	return strings.Contains(value, "_") && value == strings.ToUpper(value)
}

// isExample reports whether a value stands for a credential, or is one that is meant to be public.
func isExample(value string) bool {
	lower := strings.ToLower(value + claimsOf(value))
	isTemplate := strings.ContainsAny(value, "<>{}") || strings.HasPrefix(value, "$") || strings.Contains(value, "...")
	isPublic := strings.HasPrefix(lower, "pk-") || strings.HasPrefix(lower, "pk_")
	isCounted := len(value) < fullKeyLength && containsAny(lower, "12345", "abcde", "abc123")
	return isTemplate || isPublic || isCounted || containsAny(lower,
		"example", "sample", "your", "placeholder", "changeme", "change-me", "change_me", "replace", "redacted",
		"dummy", "fake", "password", "-here", "_here", "xxxx", "****", "00000000", "aaaaaaaa", "john doe")
}

// claimsOf returns what a JSON Web Token says, or "" for any other value.
func claimsOf(value string) string {
	parts := strings.Split(value, ".")
	if len(parts) != 3 {
		return ""
	}
	claims, _ := base64.RawURLEncoding.DecodeString(parts[1]) // What it could decode will do.
	return string(claims)
}

// isRealHost reports whether the address at the start of a text is more than an example or the developer's own machine.
func isRealHost(text string) bool {
	host := text
	if end := strings.IndexAny(text, ":/ \"'`\n"); end >= 0 {
		host = text[:end]
	}
	return strings.Contains(host, ".") && !containsAny(host, "example", "localhost", "127.0.0.1", "0.0.0.0", "docker.internal", "<", "{")
}
