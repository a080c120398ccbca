package mcpconfig

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The values of [OAuth.Grant].
const (
	AuthorizationCode = "authorization_code"
	ClientCredentials = "client_credentials"
)

// DefaultRedirect is where a browser returns to after a login, on any free port.
const DefaultRedirect = "http://127.0.0.1/callback"

// OAuth is what an entry says about logging in to its server. What it leaves out is
// discovered. It is no part of the [Spec], since entries that differ only here are one server.
type OAuth struct {
	// Grant is empty for [AuthorizationCode].
	Grant             string `json:"grant,omitempty"               toml:"grant,omitempty"`
	ClientID          string `json:"client_id,omitempty"           toml:"client_id,omitempty"`
	ClientSecret      string `json:"client_secret,omitempty"       toml:"client_secret,omitempty"`
	ClientMetadataURL string `json:"client_metadata_url,omitempty" toml:"client_metadata_url,omitempty"`
	// PrivateKey is in PEM, and takes the place of a secret.
	PrivateKey string `json:"private_key,omitempty" toml:"private_key,omitempty"`
	// Scope has spaces between its words.
	Scope            string `json:"scope,omitempty"             toml:"scope,omitempty"`
	RedirectURI      string `json:"redirect_uri,omitempty"      toml:"redirect_uri,omitempty"`
	Resource         string `json:"resource,omitempty"          toml:"resource,omitempty"`
	Issuer           string `json:"issuer,omitempty"            toml:"issuer,omitempty"`
	MetadataURL      string `json:"metadata_url,omitempty"      toml:"metadata_url,omitempty"`
	AuthorizationURL string `json:"authorization_url,omitempty" toml:"authorization_url,omitempty"`
	TokenURL         string `json:"token_url,omitempty"         toml:"token_url,omitempty"`
}

// An oauthSetting is one field of [OAuth], with the keys that editors have for it.
type oauthSetting struct {
	value *string
	// keys begins with the one of .coord.toml.
	keys []string
}

func (o *OAuth) settings() []oauthSetting {
	return []oauthSetting{
		{&o.Grant, []string{"grant"}},
		{&o.ClientID, []string{"client_id", "clientId", "CLIENT_ID"}},
		{&o.ClientSecret, []string{"client_secret", "clientSecret", "CLIENT_SECRET"}},
		{&o.ClientMetadataURL, []string{"client_metadata_url"}},
		{&o.PrivateKey, []string{"private_key"}},
		{&o.Scope, []string{"scope", "scopes"}},
		{&o.RedirectURI, []string{"redirect_uri", "redirectUri", "callback_url"}},
		{&o.Resource, []string{"resource"}},
		{&o.Issuer, []string{"issuer"}},
		{&o.MetadataURL, []string{"metadata_url", "authServerMetadataUrl"}},
		{&o.AuthorizationURL, []string{"authorization_url", "authorizationUrl"}},
		{&o.TokenURL, []string{"token_url", "tokenUrl"}},
	}
}

// Conflicts reports whether two entries ask for different logins. Their redirect
// addresses may differ, since each editor has its own and any of them serves.
func (o OAuth) Conflicts(other OAuth) bool {
	if o == (OAuth{}) || other == (OAuth{}) {
		return false
	}
	other.RedirectURI = o.RedirectURI
	return o != other
}

// Expand fills in the placeholders, as [Spec.Expand] does.
func (o OAuth) Expand(checkout string, env map[string]string) (OAuth, error) {
	x := &expander{checkout: checkout, env: env}
	for _, setting := range o.settings() {
		*setting.value = x.expand(*setting.value)
	}
	return o, x.err
}

// String shows the settings to a person who is to trust them, with secrets masked.
func (o OAuth) String() string {
	var words []string
	for _, setting := range o.settings() {
		value := *setting.value
		isSecret := setting.value == &o.ClientSecret || setting.value == &o.PrivateKey
		switch {
		case value == "":
			continue
		case isOnlyVariable(value):
		case isSecret:
			value = mask
		default:
			value = MaskText(value)
		}
		words = append(words, setting.keys[0]+"="+quoteIfNeeded(value))
	}
	return strings.Join(words, " ")
}

// readOAuth reads a remote entry's settings for a login. Most editors have a table for
// them, and some keep a few in the entry itself.
func (r *entryReader) readOAuth() OAuth {
	o := r.readOAuthTable()
	o.ClientID = cmp.Or(o.ClientID, r.readString("client_id"))
	o.Scope = cmp.Or(o.Scope, r.readWords("scopes"))
	o.Resource = cmp.Or(o.Resource, r.readString("oauth_resource"))
	if name := r.readString("client_secret_key"); name != "" {
		o.ClientSecret = "${" + name + "}"
	}

	// A client that was registered for an editor accepts only that editor's address.
	if o.ClientID != "" {
		o.RedirectURI = cmp.Or(o.RedirectURI, r.owner.Config.LoginRedirect)
	}
	switch o.Grant {
	case "", ClientCredentials:
	case AuthorizationCode:
		o.Grant = ""
	default:
		r.fail(fmt.Sprintf(`"grant" must be %s or %s`, AuthorizationCode, ClientCredentials))
	}
	return o
}

func (r *entryReader) readOAuthTable() (o OAuth) {
	key := "oauth"
	if r.fields[key] == nil {
		key = "auth"
	}
	fields, isTable := r.fields[key].(map[string]any)
	if !isTable {
		return o
	}
	r.used[key] = true

	table := &entryReader{owner: r.owner, dir: r.dir, fields: fields, used: map[string]bool{}}
	for _, setting := range o.settings() {
		*setting.value = table.readWords(setting.keys...)
	}
	if port := table.readString("callbackPort", "callback_port"); port != "" {
		o.RedirectURI = table.redirectOnPort(o.RedirectURI, port)
	}
	table.take("enabled") // It lets an editor start a login unasked, which coord never does.

	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !table.used[name] && fields[name] != nil {
			r.unreadInside = append(r.unreadInside, key+"."+name)
		}
	}
	r.warnings = append(r.warnings, table.warnings...)
	r.unexpanded = cmp.Or(r.unexpanded, table.unexpanded)
	r.err = cmp.Or(r.err, table.err)
	return o
}

// readWords reads a text, or a list whose items it joins with spaces.
func (r *entryReader) readWords(keys ...string) string {
	key, value := r.take(keys...)
	if _, isList := value.([]any); isList {
		return strings.Join(r.readList(key), " ")
	}
	return r.readString(keys...)
}

// redirectOnPort returns the entry's own redirect address, if that has a port. Otherwise
// it gives the port to that address, or to the editor's.
func (r *entryReader) redirectOnPort(written, port string) string {
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		r.fail("the callback port must be a number up to 65535")
	}
	address, err := url.Parse(cmp.Or(written, r.owner.Config.LoginRedirect, DefaultRedirect))
	if err != nil || (written != "" && address.Port() != "") {
		return written
	}
	address.Host = net.JoinHostPort(address.Hostname(), port)
	return address.String()
}
