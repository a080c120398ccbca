package editors

import (
	"time"

	"github.com/agentcoord/coord/internal/text/failure"
)

// Claude Code fires StopFailure once its own retries are over. With a subscription, the text says
// when a limit resets, and it goes on by itself soon after that unless the user has turned that off.
var claudeFailures = FailureFormat{
	goesOnWithin: 3 * time.Minute,
	causes: map[string]string{
		"rate_limit":            failure.UsageLimit,
		"overloaded":            failure.Overloaded,
		"server_error":          failure.Overloaded,
		"authentication_failed": failure.SignIn,
		"oauth_org_not_allowed": failure.SignIn,
		"billing_error":         failure.Billing,
	},
}
