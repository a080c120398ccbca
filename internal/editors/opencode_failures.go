package editors

import "github.com/agentcoord/coord/internal/text/failure"

// opencode tries again by itself after a limit or an overload. The plugin reports each long
// wait as Retry, and an error that ends the turn as StopFailure.
var opencodeFailures = FailureFormat{
	causes: map[string]string{"ProviderAuthError": failure.SignIn},
}
