package mcpconfig

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/text/scrub"
)

const (
	mask = "***"
	// shortestSecret keeps values such as "1" from garbling a server's error.
	shortestSecret = 4
	// secretName matches a key, variable or flag that is named like a secret.
	secretName = `[\w.-]*(?:key|token|secret|passw|pwd|auth|credential|cookie|bearer)[\w.-]*`
)

var (
	secretFlag = lazyRegexp(`(?i)^(-` + secretName + `|--pat|--pass)$`)
	// secretForms match the ways to write a secret. In each, group 1 is the secret.
	secretForms = []func() *regexp.Regexp{
		lazyRegexp(`://[^/\s:]*:([^/\s]+)@`), // the password in a URL
		lazyRegexp(`://([^/\s:]+)[^/\s]*@`),  // its user, which may be a token
		lazyRegexp(`[?&][^=&\s]+=([^&\s]+)`), // a query's values
		lazyRegexp(`(?i)(?:^|[\s"'{,;])` + secretName + `["']?\s*[=:]\s*["']?(?:(?:bearer|basic)\s+)?([^\s"']+)`),
		lazyRegexp(`(?i)\s-` + secretName + `\s+([^\s-]\S*)`), // a flag inside a shell line
		lazyRegexp(`(?:^|\s)[A-Z][A-Z0-9_]*=(\S+)`),           // docker -e NAME=value
		lazyRegexp(`\b((?:sk|pk|ghp|gho|github_pat|glpat|xox[a-z])[-_][\w-]{8,})`),
	}
	longWord = lazyRegexp(`[A-Za-z0-9_+=-]{20,}`)
)

// String shows what the spec runs or dials, with the names of its variables and
// headers but not their values, and with what looks like a secret masked.
func (s Spec) String() string {
	text, _ := s.redact()
	return text
}

// redact returns the text of [Spec.String], and the secrets that it has masked in
// the command line or URL.
func (s Spec) redact() (text string, secrets []string) {
	hide := func(secret string) string {
		if isOnlyVariable(secret) {
			return secret // A variable's name gives nothing away.
		}
		secrets = append(secrets, secret)
		return mask
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		words = append(words, quoteIfNeeded(name)+"="+mask)
	}
	previous := ""
	for _, word := range append([]string{s.Command + s.URL}, s.Args...) {
		var shown string
		if secretFlag().MatchString(previous) && !strings.HasPrefix(word, "--") {
			shown = hide(word)
		} else {
			shown = hideSecrets(word, hide)
		}
		words = append(words, quoteIfNeeded(shown))
		previous = word
	}
	if len(s.Headers) > 0 {
		words = append(words, "(headers: "+strings.Join(slices.Sorted(maps.Keys(s.Headers)), ", ")+")")
	}
	for _, path := range s.Files() { // Whoever trusts the entry has to see what it is given.
		words = append(words, "(given the text of "+quoteIfNeeded(path)+")")
	}
	if s.Cwd != "" {
		words = append(words, "(in "+quoteIfNeeded(s.Cwd)+")")
	}
	if s.EnvFile != "" {
		words = append(words, "(variables from "+quoteIfNeeded(s.EnvFile)+")")
	}
	return strings.Join(words, " "), secrets
}

// isOnlyVariable reports whether text is one placeholder without a default.
func isOnlyVariable(text string) bool {
	hasDefault := strings.Contains(strings.TrimSuffix(text, ":-}"), ":-")
	return coordPlaceholder().FindString(text) == text && !hasDefault
}

// hideSecrets replaces each secret in text with what hide returns for it.
func hideSecrets(text string, hide func(string) string) string {
	for _, form := range secretForms {
		var out strings.Builder
		copied := 0
		for _, match := range form().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[2], match[3]
			secret := text[start:end]
			if secret == mask || strings.HasPrefix(secret, "-") {
				continue
			}
			out.WriteString(text[copied:start])
			out.WriteString(hide(secret))
			copied = end
		}
		text = out.String() + text[copied:]
	}
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		if looksRandom(word) {
			return hide(word)
		}
		return word
	})
}

// looksRandom tells a key from a long name: it goes back and forth between
// digits and letters.
func looksRandom(word string) bool {
	const minAlternations = 5
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	alternations := 0
	for i := 1; i < len(word); i++ {
		if isDigit(word[i]) != isDigit(word[i-1]) {
			alternations++
		}
	}
	return alternations >= minAlternations
}

func quoteIfNeeded(word string) string {
	quoted := strconv.Quote(word)
	hasEscapes := len(quoted) != len(word)+len(`""`)
	if word == "" || strings.Contains(word, " ") || hasEscapes {
		return quoted
	}
	return word
}

// Mask removes the server's secrets, and any other credential, from text that it
// or its transport produced.
func (x Expanded) Mask(text string) string {
	longestFirst := slices.Clone(x.Secrets)
	slices.SortFunc(longestFirst, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range longestFirst {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, mask, url.QueryEscape(secret), mask, url.PathEscape(secret), mask)
		}
	}
	return scrub.Text(strings.NewReplacer(pairs...).Replace(text))
}
