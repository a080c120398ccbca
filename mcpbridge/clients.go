package mcpbridge

import (
	"storj.io/drpc"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// clients holds a client for each service that the tools call. All of them use
// the connection that the bridge was given.
type clients struct {
	agents       coordv1.DRPCAgentServiceClient
	approvals    coordv1.DRPCApprovalServiceClient
	archive      coordv1.DRPCArchiveServiceClient
	conflicts    coordv1.DRPCConflictServiceClient
	contexts     coordv1.DRPCContextServiceClient
	fleet        coordv1.DRPCFleetServiceClient
	handover     coordv1.DRPCHandoverServiceClient
	land         coordv1.DRPCLandServiceClient
	messages     coordv1.DRPCMessageServiceClient
	notes        coordv1.DRPCNoteServiceClient
	panes        coordv1.DRPCPaneServiceClient
	reservations coordv1.DRPCReservationServiceClient
	servers      coordv1.DRPCServerServiceClient
	stale        coordv1.DRPCStaleServiceClient
	tasks        coordv1.DRPCTaskServiceClient
	usage        coordv1.DRPCUsageServiceClient
	work         coordv1.DRPCWorkServiceClient
}

func newClients(conn drpc.Conn) clients {
	return clients{
		agents:       coordv1.NewDRPCAgentServiceClient(conn),
		approvals:    coordv1.NewDRPCApprovalServiceClient(conn),
		archive:      coordv1.NewDRPCArchiveServiceClient(conn),
		conflicts:    coordv1.NewDRPCConflictServiceClient(conn),
		contexts:     coordv1.NewDRPCContextServiceClient(conn),
		fleet:        coordv1.NewDRPCFleetServiceClient(conn),
		handover:     coordv1.NewDRPCHandoverServiceClient(conn),
		land:         coordv1.NewDRPCLandServiceClient(conn),
		messages:     coordv1.NewDRPCMessageServiceClient(conn),
		notes:        coordv1.NewDRPCNoteServiceClient(conn),
		panes:        coordv1.NewDRPCPaneServiceClient(conn),
		reservations: coordv1.NewDRPCReservationServiceClient(conn),
		servers:      coordv1.NewDRPCServerServiceClient(conn),
		stale:        coordv1.NewDRPCStaleServiceClient(conn),
		tasks:        coordv1.NewDRPCTaskServiceClient(conn),
		usage:        coordv1.NewDRPCUsageServiceClient(conn),
		work:         coordv1.NewDRPCWorkServiceClient(conn),
	}
}
