package mcpconfig

import "github.com/pelletier/go-toml/v2"

// Entry is one configured server.
type Entry struct {
	Spec

	Name     string
	Disabled bool
	Filter   Filter
	Timeouts Timeouts
	OAuth    OAuth
	// Unhonoured names the settings that coord cannot give the effect that they
	// have in the editor. An entry that has any must stay with its editor.
	Unhonoured []string
	// Unexpanded names a setting with a placeholder that only the editor fills in.
	Unexpanded string
	Warnings   []string
	// Err says why the entry cannot be used. It names the line and quotes no value.
	Err error
}

// Fields returns the entry's settings as .coord.toml spells them.
func (e Entry) Fields() (map[string]any, error) {
	text, err := toml.Marshal(struct {
		Spec

		OAuth OAuth `toml:"oauth,omitempty"`
	}{e.Spec, e.OAuth})
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if err := toml.Unmarshal(text, &fields); err != nil {
		return nil, err
	}

	if e.Filter.Enabled != nil {
		fields["enabled_tools"] = e.Filter.Enabled
	}
	if len(e.Filter.Disabled) > 0 {
		fields["disabled_tools"] = e.Filter.Disabled
	}
	if e.Timeouts.Startup > 0 {
		fields["startup_timeout_sec"] = e.Timeouts.Startup.Seconds()
	}
	if e.Timeouts.Tool > 0 {
		fields["tool_timeout_sec"] = e.Timeouts.Tool.Seconds()
	}
	if e.Timeouts.ResetByProgress {
		fields["progress_resets_timeout"] = true
	}
	return fields, nil
}

// TrustDigest returns a hash of what a user allows by trusting the entry: what runs, which
// of its tools may be used, and where a login goes.
func (e Entry) TrustDigest() string {
	switch {
	case e.OAuth != OAuth{}:
		return digest([]any{e.Spec, e.Filter, e.OAuth})
	case !e.Filter.IsZero():
		return digest([]any{e.Spec, e.Filter})
	default:
		return e.Digest()
	}
}

// String is [Spec.String] with the settings for a login.
func (e Entry) String() string {
	if e.OAuth == (OAuth{}) {
		return e.Spec.String()
	}
	return e.Spec.String() + " (login: " + e.OAuth.String() + ")"
}

// LiteralSecret is [Spec.LiteralSecret] with the settings for a login.
func (e Entry) LiteralSecret() string {
	switch {
	case literalPart(e.OAuth.ClientSecret) != "":
		return "its client secret"
	case literalPart(e.OAuth.PrivateKey) != "":
		return "its private key"
	default:
		return e.Spec.LiteralSecret()
	}
}
