package agentsocket

import coordv1 "github.com/agentcoord/coord/proto/coord/v1"

// Daemon returns the service for the life cycle of the daemon itself.
func (c *Client) Daemon() coordv1.DRPCDaemonServiceClient {
	return coordv1.NewDRPCDaemonServiceClient(c)
}

// Context returns the service for what the editors in each checkout are told, and its history.
func (c *Client) Context() coordv1.DRPCContextServiceClient {
	return coordv1.NewDRPCContextServiceClient(c)
}

// Servers returns the service that runs the workspace's MCP servers and shares their tools.
func (c *Client) Servers() coordv1.DRPCServerServiceClient {
	return coordv1.NewDRPCServerServiceClient(c)
}

// Logins returns the service that logs the person in to remote MCP servers.
func (c *Client) Logins() coordv1.DRPCLoginServiceClient {
	return coordv1.NewDRPCLoginServiceClient(c)
}

// Agents returns the service for the roster: joining, leaving, and who is there.
func (c *Client) Agents() coordv1.DRPCAgentServiceClient {
	return coordv1.NewDRPCAgentServiceClient(c)
}

// Panes returns the service that types agents' mail into their tmux panes.
func (c *Client) Panes() coordv1.DRPCPaneServiceClient {
	return coordv1.NewDRPCPaneServiceClient(c)
}

// Search returns the service that finds messages by their words.
func (c *Client) Search() coordv1.DRPCSearchServiceClient {
	return coordv1.NewDRPCSearchServiceClient(c)
}

// Archive returns the service that prunes old messages and restores them.
func (c *Client) Archive() coordv1.DRPCArchiveServiceClient {
	return coordv1.NewDRPCArchiveServiceClient(c)
}

// Backup returns the service that exports and imports the store.
func (c *Client) Backup() coordv1.DRPCBackupServiceClient {
	return coordv1.NewDRPCBackupServiceClient(c)
}

// Messages returns the service for direct messages, rooms and statuses.
func (c *Client) Messages() coordv1.DRPCMessageServiceClient {
	return coordv1.NewDRPCMessageServiceClient(c)
}

// Tasks returns the service for the work that agents hand to each other.
func (c *Client) Tasks() coordv1.DRPCTaskServiceClient {
	return coordv1.NewDRPCTaskServiceClient(c)
}

// Approvals returns the service for asking before a risky step, and answering.
func (c *Client) Approvals() coordv1.DRPCApprovalServiceClient {
	return coordv1.NewDRPCApprovalServiceClient(c)
}

// Audit returns the service for the trail of who did what.
func (c *Client) Audit() coordv1.DRPCAuditServiceClient {
	return coordv1.NewDRPCAuditServiceClient(c)
}

// Masking returns the service that turns personal data and credentials into pseudonyms.
func (c *Client) Masking() coordv1.DRPCMaskingServiceClient {
	return coordv1.NewDRPCMaskingServiceClient(c)
}

// Reservations returns the service for agents' holds on files.
func (c *Client) Reservations() coordv1.DRPCReservationServiceClient {
	return coordv1.NewDRPCReservationServiceClient(c)
}

// Hooks returns the service that answers editors' hooks.
func (c *Client) Hooks() coordv1.DRPCHookServiceClient {
	return coordv1.NewDRPCHookServiceClient(c)
}

// Activity returns the service for the log of what hooks reported.
func (c *Client) Activity() coordv1.DRPCActivityServiceClient {
	return coordv1.NewDRPCActivityServiceClient(c)
}

// Brake returns the service that pauses and resumes agents.
func (c *Client) Brake() coordv1.DRPCBrakeServiceClient {
	return coordv1.NewDRPCBrakeServiceClient(c)
}

// Stale returns the service that compares what agents started from with the present context.
func (c *Client) Stale() coordv1.DRPCStaleServiceClient {
	return coordv1.NewDRPCStaleServiceClient(c)
}

// Notes returns the service for the notes that agents share.
func (c *Client) Notes() coordv1.DRPCNoteServiceClient {
	return coordv1.NewDRPCNoteServiceClient(c)
}

// Link returns the service that puts the workspace's coordination on a hub, and takes it back.
func (c *Client) Link() coordv1.DRPCLinkServiceClient { return coordv1.NewDRPCLinkServiceClient(c) }

// Hub returns the service for what the linked hub knows of all machines' checkouts.
func (c *Client) Hub() coordv1.DRPCHubServiceClient { return coordv1.NewDRPCHubServiceClient(c) }

// Fleet returns the service that creates, steers and removes agents.
// Use [WithoutRetry] for a change.
func (c *Client) Fleet() coordv1.DRPCFleetServiceClient {
	return coordv1.NewDRPCFleetServiceClient(c)
}

// Work returns the service that shows the code of tasks and agents.
func (c *Client) Work() coordv1.DRPCWorkServiceClient {
	return coordv1.NewDRPCWorkServiceClient(c)
}

// Land returns the service that puts completed work on its target.
func (c *Client) Land() coordv1.DRPCLandServiceClient {
	return coordv1.NewDRPCLandServiceClient(c)
}

// Conflicts returns the service that forecasts the merges of agents' work.
func (c *Client) Conflicts() coordv1.DRPCConflictServiceClient {
	return coordv1.NewDRPCConflictServiceClient(c)
}

// Handover returns the service that moves a fleet agent's work to another editor.
// Use [WithoutRetry] for it.
func (c *Client) Handover() coordv1.DRPCHandoverServiceClient {
	return coordv1.NewDRPCHandoverServiceClient(c)
}

// Usage returns the service that counts the tokens which agents have used.
func (c *Client) Usage() coordv1.DRPCUsageServiceClient {
	return coordv1.NewDRPCUsageServiceClient(c)
}

// Lint returns the service that says what is wrong with a checkout's context.
func (c *Client) Lint() coordv1.DRPCLintServiceClient {
	return coordv1.NewDRPCLintServiceClient(c)
}
