// Package ui is the group of what a person looks at: the page, the overview, the
// doctor and the demo. It holds no business rule.
//
// The group may import: text, rpc, host, editors, context, agentsocket, agentcontext, bus, delivery, fleet.
package ui
