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

// Messages is direct messages, rooms and statuses.
func (c *Client) Messages() coordv1.DRPCMessageServiceClient {
	return coordv1.NewDRPCMessageServiceClient(c)
}
