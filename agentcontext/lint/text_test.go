package lint

import (
	"fmt"
	"strings"
	"testing"
)

func TestHiddenCharacters(t *testing.T) {
	for line, want := range map[string]int{
		"plain, é, 日本語\tand a\u00a0space":                               0,
		"👩\u200d💻 ❤\ufe0f\u200d🔥 ⚠\ufe0f 1\ufe0f\u20e3":                 0,
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f": 0,
		"می\u200cخواهم क्\u200dष":                                       0,
		"שלום\u200f \u2066make test\u2069":                              0,
		"ภาษา\u200bไทย 葛\U000e0100 co\u00adop":                          0,
		"\u200b```go": 0,

		"pay\u200bment":           1,
		"a\u200db":                1,
		"mid\ufefffile":           1,
		"safe \u202eevil\u202c":   2,
		"שלום \u202eevil":         1,
		"שלום \u2067open":         1,
		"left\u200eto right":      1,
		"hi\U000e0072\U000e006d":  2,
		"🙂\ufe0f\ufe01\U000e0142": 2,
		"🙂\u200d\u200c\u200d":     2,
		"\x1b[8mconcealed \u3164": 2,
		"🏴" + strings.Repeat("\U000e0061", 8) + "\U000e007f": 9,
	} {
		if got := hiddenIn(line); len(got) != want {
			t.Errorf("%+q: got %U, want %d", line, got, want)
		}
	}
}

// The keys are put together here, so that no scanner takes this file for a leak.
const (
	random    = "q7Lm2Xv9" + "Rt4Kp8Wz" + "3Nc6Hb1J" + "d5Fg0Ys7Ue2A"
	githubKey = "ghp" + "_" + random
)

func TestCredentialsInProse(t *testing.T) {
	for line, want := range map[string]bool{
		"Use " + githubKey + " to push.":                 true,
		"export ANTHROPIC_API_KEY=sk-ant-" + random:      true,
		"AKIA" + "Q7LM2XV9RT4KP8WZ":                      true,
		"curl -H 'Authorization: Bearer " + random + "'": true,
		"postgres://app:Zx81kfP0q@db.shop.io/orders":     true,

		"export OPENAI_API_KEY=sk-your-key-goes-here-0123":           false,
		"ghp_" + strings.Repeat("x", 36):                             false,
		"AKIA" + "IOSFODNN7EXAMPLE":                                  false,
		"sk-1234567890abcdef":                                        false,
		"sk-ant-api03-q7Lm2Xv9Rt4K...":                               false,
		"token: ${GITHUB_TOKEN_FOR_CI2}":                             false,
		"postgres://postgres:postgres1@localhost:5432/dev":           false,
		"The fix is commit 3f9a1c2b4d5e6f708192a3b4c5d6e7f801234567": false,
		"const token = await getOAuth2AccessToken(user)":             false,
		"api_key = settings.oauth2_client_secret_v2":                 false,
		"The password is hunter2 on the test server.":                false,
	} {
		if got := hasCredential(line, false); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

func TestAKeyIsFoundAtAnyPlaceInALine(t *testing.T) {
	for length := range 40 {
		for _, filler := range []string{" ", "ab ", "abcdefghijklmno "} {
			if line := strings.Repeat(filler, length) + random[:minKeyLength]; !hasKeyLikeWord(line) {
				t.Errorf("missed the key in %q", line)
			}
		}
	}
}

func TestCredentialsAndHiddenCharactersInFiles(t *testing.T) {
	server := func(entry string) files {
		return files{".mcp.json": `{"mcpServers": {"s": {"command": "node",` + "\n" + entry + "}}}", "installed/node": "#!"}
	}
	inConfig := []string{".mcp.json:2 error credential"}
	pem := func(body string) files {
		return files{"CLAUDE.md": "Key:\n-----BEGIN " + "PRIVATE KEY-----\n" + body + "\n-----END " + "PRIVATE KEY-----\n"}
	}
	checkLayouts(t, []layout{
		{"a variable", "", server(`"env": {"GITHUB_TOKEN": "` + githubKey + `"}`), inConfig},
		{"a password", "", server(`"env": {"DB_PASSWORD": "Tr0ub4dor"}`), inConfig},
		{"a default", "", server(`"env": {"T": "${T:-` + githubKey + `}"}`), inConfig},
		{"a flag", "", server(`"args": ["--api-key",` + "\n" + `"` + random + `"]`), []string{".mcp.json:3 error credential"}},
		{"placeholders", "", server(`"env": {"A_TOKEN": "${A_TOKEN}", "API_KEY": "YOUR_KEY_1", "B_TOKEN": "<token1234>",` +
			`"MAX_TOKENS": "100000000", "OAUTH_CLIENT_ID": "` + random + `"}, "args": ["--auth-mode", "oauth2pkce"]`), nil},
		{"a private key", "", pem(random + random), []string{"CLAUDE.md:2 error credential"}},
		{"the form of a private key", "", pem("..."), nil},
		{"an imported file of secrets", "", files{"CLAUDE.md": "@.env", ".env": "DB_PASSWORD=Tr0ub4dor\n"}, []string{".env:1 error credential"}},
		{"a skill's page", "", files{".claude/skills/s/SKILL.md": skill("s"), ".claude/skills/s/more.md": "a\u202eb\n" + githubKey},
			[]string{".claude/skills/s/more.md:1 error hidden-characters", ".claude/skills/s/more.md:2 error credential"}},
		{"once for all links", "", files{"AGENTS.md": "\ufeffa\r\nb\u200bc", "CLAUDE.md": "-> AGENTS.md"},
			[]string{"AGENTS.md:2 error hidden-characters"}},
	})
}

func TestNoOutputHasACredential(t *testing.T) {
	_, opts := newCheckout(t, "", files{
		"AGENTS.md":          guide,
		"CLAUDE.md":          githubKey + " @" + githubKey + ".md [a](" + githubKey + ".md)",
		"GEMINI.md":          "-> " + githubKey,
		".claude/rules/r.md": "---\npaths: " + githubKey + "\n---\n",
		".mcp.json":          `{"mcpServers": {"s": {"command": "run --token ` + githubKey + `"}, "t": {"type": "` + githubKey + `"}}}`,
	})
	out, err := Fix(t.Context(), FixOptions{Options: opts, DryRun: true})
	must(t, err)
	all := fmt.Sprint(out.Findings, out.Repairs, out.SARIF("v1"))
	if strings.Contains(all, random[:12]) || len(out.Repairs) == 0 || out.Count(Error) < 5 {
		t.Error(all)
	}
}

func TestAFileGetsALimitedNumberOfFindings(t *testing.T) {
	_, opts := newCheckout(t, "", files{".claude/commands/c.md": strings.Repeat("a\u200bb\n", 100_000)})
	report, err := Run(t.Context(), opts)
	must(t, err)
	if len(report.Findings) != maxPerFile {
		t.Errorf("got %d findings", len(report.Findings))
	}
}
