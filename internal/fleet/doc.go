// Package fleet owns what holds for a fleet of agents wherever they run: its
// statuses, the rules for names and texts, paging, and the errors that callers
// tell apart. A [Backend] does the rest: package local runs agents on this machine,
// with the packages supervisor and worktree, and package coder runs them on Coder.
//
// The group may import: text, rpc, store, host, editors, context.
package fleet
