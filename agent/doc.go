// Package agent is the daemon of one workspace. It wires the daemon's parts together,
// serves them on the workspace's socket, and owns their life cycle. It holds no rule of
// coordination itself. [Run] is the entry point, and package agentsocket the client.
//
// The daemon starts its parts in the order of the list in parts.go, and then accepts
// clients. It shuts down when it is told to, has been idle, can no longer be found, or has
// a part that failed. It then disconnects its clients, ends the parts' goroutines, and
// closes the parts in reverse order.
//
// The group may import: text, rpc, store, host, editors, context, agentsocket,
// agentcontext, bus, guard, mcpbridge, delivery, fleet, ui, hub.
package agent
