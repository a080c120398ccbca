package mcpconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

// remoteWith reads a remote entry that has some more settings, in the syntax of its file.
func remoteWith(t *testing.T, path, settings string) mcpconfig.Entry {
	t.Helper()
	format := map[string]string{
		codex:    "[mcp_servers.db]\nurl = 'https://db.test'\n%s",
		own:      "[servers.db]\nurl = 'https://db.test'\n%s",
		opencode: `{"mcp":{"db":{"url":"https://db.test",%s}}}`,
		vscode:   `{"servers":{"db":{"url":"https://db.test",%s}}}`,
		goose:    "extensions: {db: {uri: 'https://db.test', %s}}",
	}[path]
	if format == "" {
		format = `{"mcpServers":{"db":{"url":"https://db.test",%s}}}`
	}
	return parse(t, path, fmt.Sprintf(format, settings)).Entries[0]
}

func TestOAuthIsReadInEveryDialect(t *testing.T) {
	type oauth = mcpconfig.OAuth
	plain := remoteWith(t, own, "")
	for _, tc := range []struct {
		path, settings string
		want           oauth
	}{
		{
			claude, `"oauth":{"clientId":"a","callbackPort":8080,"scopes":"r w","authServerMetadataUrl":"https://as.test/m"}`,
			oauth{ClientID: "a", RedirectURI: "http://localhost:8080/callback", Scope: "r w", MetadataURL: "https://as.test/m"},
		},
		{
			codex, "scopes = ['r','w']\noauth_resource = 'urn:db'\noauth = {client_id = 'a', callback_port = 81}",
			oauth{ClientID: "a", RedirectURI: "http://127.0.0.1:81/callback", Scope: "r w", Resource: "urn:db"},
		},
		{
			gemini, `"oauth":{"enabled":true,"clientId":"a","clientSecret":"$S","tokenUrl":"https://as.test/t"}`,
			oauth{ClientID: "a", ClientSecret: "${S}", TokenURL: "https://as.test/t", RedirectURI: "http://localhost/oauth/callback"},
		},
		{
			opencode, `"oauth":{"clientId":"{env:ID}","scope":"r"}`,
			oauth{ClientID: "${ID}", Scope: "r", RedirectURI: "http://127.0.0.1:19876/mcp/oauth/callback"},
		},
		{opencode, `"oauth":{"redirectUri":"http://localhost:1/a","callbackPort":2}`, oauth{RedirectURI: "http://localhost:1/a"}},
		{opencode, `"oauth":false`, oauth{}},
		{
			cursor, `"auth":{"CLIENT_ID":"a","CLIENT_SECRET":"${env:S}","scopes":["r"]}`,
			oauth{ClientID: "a", ClientSecret: "${S}", Scope: "r", RedirectURI: "http://localhost:8787/callback"},
		},
		{vscode, `"oauth":{"clientId":"a"}`, oauth{ClientID: "a", RedirectURI: "http://127.0.0.1:33418/"}},
		{goose, "client_id: a, client_secret_key: S, scopes: [r]", oauth{ClientID: "a", ClientSecret: "${S}", Scope: "r"}},
		{own, "oauth = {grant = 'client_credentials', private_key = '${K}'}", oauth{Grant: "client_credentials", PrivateKey: "${K}"}},
	} {
		e := remoteWith(t, tc.path, tc.settings)
		if diff := cmp.Diff(tc.want, e.OAuth); diff != "" || e.Err != nil || e.Unhonoured != nil {
			t.Errorf("%s: error %v, not honoured %q, diff %s", tc.settings, e.Err, e.Unhonoured, diff)
		}
		if got := moved(t, e); got.OAuth != e.OAuth {
			t.Errorf("%s: in .coord.toml it is %v", tc.settings, got.OAuth)
		}
		if e.Digest() != plain.Digest() {
			t.Errorf("%s makes it another server", tc.settings)
		}
		if needsTrust := e.TrustDigest() != plain.TrustDigest(); needsTrust != (tc.want != oauth{}) {
			t.Errorf("%s: needing trust is %t", tc.settings, needsTrust)
		}
	}
}

func TestBadOAuthSettingsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		`"oauth":{"callbackPort":70000}`: "callback port",
		`"oauth":{"grant":"password"}`:   `"grant" must be`,
		`"oauth":{"clientId":{}}`:        `"clientId" must hold text`,
	} {
		if err := remoteWith(t, claude, settings).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
	if e := remoteWith(t, gemini, `"oauth":{"audiences":["a"]}`); !slices.Equal(e.Unhonoured, []string{"oauth.audiences"}) {
		t.Errorf("not honoured: %q", e.Unhonoured)
	}
}

func TestAClientSecretIsNeitherShownNorMoved(t *testing.T) {
	for secret, shown := range map[string]string{"plain": "***", "${S:-plain}": "***", "${S}": "${S}"} {
		e := remoteWith(t, claude, `"oauth":{"clientSecret":"`+secret+`"}`)
		if got := e.String(); got != "https://db.test (login: client_secret="+shown+")" {
			t.Errorf("%s is shown as %s", secret, got)
		}
		if isLiteral := e.LiteralSecret() != ""; isLiteral != (shown == "***") {
			t.Errorf("%s: being literal is %t", secret, isLiteral)
		}
	}
}
