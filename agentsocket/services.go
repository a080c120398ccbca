package agentsocket

import coordv1 "github.com/agentcoord/coord/proto/coord/v1"

// Daemon is the life cycle of the daemon itself.
func (c *Client) Daemon() coordv1.DRPCDaemonServiceClient {
	return coordv1.NewDRPCDaemonServiceClient(c)
}

// Context is what the editors in each checkout are told, and its history.
func (c *Client) Context() coordv1.DRPCContextServiceClient {
	return coordv1.NewDRPCContextServiceClient(c)
}

// Servers runs the workspace's MCP servers and shares their tools.
func (c *Client) Servers() coordv1.DRPCServerServiceClient {
	return coordv1.NewDRPCServerServiceClient(c)
}

// Agents is the roster: joining, leaving, and who is there.
func (c *Client) Agents() coordv1.DRPCAgentServiceClient {
	return coordv1.NewDRPCAgentServiceClient(c)
}

// Panes types agents' mail into their tmux panes.
func (c *Client) Panes() coordv1.DRPCPaneServiceClient {
	return coordv1.NewDRPCPaneServiceClient(c)
}

// Search finds messages by their words.
func (c *Client) Search() coordv1.DRPCSearchServiceClient {
	return coordv1.NewDRPCSearchServiceClient(c)
}

// Archive prunes old messages and restores them.
func (c *Client) Archive() coordv1.DRPCArchiveServiceClient {
	return coordv1.NewDRPCArchiveServiceClient(c)
}

// Backup exports and imports the store.
func (c *Client) Backup() coordv1.DRPCBackupServiceClient {
	return coordv1.NewDRPCBackupServiceClient(c)
}

// Messages is direct messages, rooms and statuses.
func (c *Client) Messages() coordv1.DRPCMessageServiceClient {
	return coordv1.NewDRPCMessageServiceClient(c)
}

// Tasks is the work that agents hand to each other.
func (c *Client) Tasks() coordv1.DRPCTaskServiceClient {
	return coordv1.NewDRPCTaskServiceClient(c)
}

// Approvals is asking before a risky step, and answering.
func (c *Client) Approvals() coordv1.DRPCApprovalServiceClient {
	return coordv1.NewDRPCApprovalServiceClient(c)
}

// Audit is the trail of who did what.
func (c *Client) Audit() coordv1.DRPCAuditServiceClient {
	return coordv1.NewDRPCAuditServiceClient(c)
}

// Masking is the switch that turns personal data and credentials into pseudonyms.
func (c *Client) Masking() coordv1.DRPCMaskingServiceClient {
	return coordv1.NewDRPCMaskingServiceClient(c)
}

// Reservations is agents' holds on files.
func (c *Client) Reservations() coordv1.DRPCReservationServiceClient {
	return coordv1.NewDRPCReservationServiceClient(c)
}

// Hooks answers editors' hooks.
func (c *Client) Hooks() coordv1.DRPCHookServiceClient {
	return coordv1.NewDRPCHookServiceClient(c)
}

// Activity is the log of what hooks reported.
func (c *Client) Activity() coordv1.DRPCActivityServiceClient {
	return coordv1.NewDRPCActivityServiceClient(c)
}

// Brake pauses and resumes agents.
func (c *Client) Brake() coordv1.DRPCBrakeServiceClient {
	return coordv1.NewDRPCBrakeServiceClient(c)
}

// Stale compares what agents started from with the present context.
func (c *Client) Stale() coordv1.DRPCStaleServiceClient {
	return coordv1.NewDRPCStaleServiceClient(c)
}

// Notes is the notes that agents share.
func (c *Client) Notes() coordv1.DRPCNoteServiceClient {
	return coordv1.NewDRPCNoteServiceClient(c)
}

// Link puts the workspace's coordination on a hub, and takes it back.
func (c *Client) Link() coordv1.DRPCLinkServiceClient { return coordv1.NewDRPCLinkServiceClient(c) }

// Hub is what the linked hub knows of all machines' checkouts.
func (c *Client) Hub() coordv1.DRPCHubServiceClient { return coordv1.NewDRPCHubServiceClient(c) }

// Fleet creates, steers and removes agents. Use [WithoutRetry] for a change.
func (c *Client) Fleet() coordv1.DRPCFleetServiceClient {
	return coordv1.NewDRPCFleetServiceClient(c)
}
