// Package fleet owns what holds for a fleet of agents wherever they run: its
// statuses, the rules for names and texts, paging, and the errors that callers
// tell apart. A [Backend] does the rest: package local runs agents on this machine,
// with the packages supervisor and worktree, and package coder runs them on Coder.
//
// The other packages take agents' code to the target. They know the fleet only as [Members]:
//
//   - work ties a task to its code, and check runs the repository's check on that;
//   - landing puts completed work on the target;
//   - conflicts forecasts the merges of work that is under way;
//   - instructions brings changed context from the target, and knows who has seen it;
//   - meter reads how many tokens editors have used, and spend holds that to prices and budgets;
//   - change has the git rules that these share, settings reads .coord.toml, and program
//     runs a set-up or a check.
//
// The group may import: text, rpc, store, host, editors, context.
package fleet
