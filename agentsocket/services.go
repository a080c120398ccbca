package agentsocket

import coordv1 "github.com/agentcoord/coord/proto/coord/v1"

// Daemon is the life cycle of the daemon itself.
func (c *Client) Daemon() coordv1.DRPCDaemonServiceClient {
	return coordv1.NewDRPCDaemonServiceClient(c)
}
