package editors

import (
	"path"
	"slices"
	"strings"
)

// IsSetupVariable reports whether an editor that the fleet starts may need a variable: to find its
// settings, to reach its model, or to sign a commit. The variables of one session are not among those.
func IsSetupVariable(name string) bool {
	patterns := []string{
		"*_API_KEY", "*_BASE_URL", "ANTHROPIC_*", "OPENAI_*", "GOOGLE_*", "AWS_*", "AZURE_*",
		"*_PROXY", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_*",
		"XDG_*_HOME", "TMPDIR", "SSH_AUTH_SOCK", "GNUPGHOME",
		"COORD_FLEET", "CODER_URL", "CODER_TOKEN", "CODER_SESSION_TOKEN",
	}
	for _, e := range all {
		if e.RunsInFleet {
			patterns = append(patterns, strings.ToUpper(e.Name)+"_*")
		}
	}
	matches := func(pattern string) bool {
		ok, _ := path.Match(pattern, strings.ToUpper(name)) // The patterns are well formed.
		return ok
	}
	return slices.ContainsFunc(patterns, matches) && !slices.Contains(SessionVariables(), name)
}
