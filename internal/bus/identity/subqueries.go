package identity

// These subqueries let other packages join to this one's tables without naming
// them. Each stands where a table would, needs an alias, and holds the rows of the
// workspace $1. Both engines flatten them, so they use the tables' indexes.
const (
	// AgentsSQL has a row for each agent.
	AgentsSQL = `(SELECT id, name, folded, person, provisional, registered_at, left_at, in_fleet FROM agents WHERE ws = $1)`

	// LimitedSQL has a row for each agent in the state [Limited].
	LimitedSQL = `(SELECT id FROM agents WHERE ws = $1 AND activity = '` + Limited + `')`

	// AliasesSQL has a row for each former name of an agent.
	AliasesSQL = `(SELECT x.folded AS former_folded, a.folded AS present_folded
		FROM aliases x JOIN agents a ON a.ws = $1 AND a.id = x.agent_id WHERE x.ws = $1)`

	// SessionsSQL has a row for each session, attached or not.
	SessionsSQL = `(SELECT id, agent_id, interrupted FROM sessions WHERE ws = $1)`

	// AttachedSQL has a row for each session whose client is connected.
	AttachedSQL = `(SELECT id, agent_id FROM sessions WHERE ws = $1 AND link > '')`
)
