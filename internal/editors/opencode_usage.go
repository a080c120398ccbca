package editors

// The transcript of opencode is the one database of all its conversations, which it calls sessions.
// A subagent has a session with a parent. A fork copies messages under new ids, and those are
// told by being older than their session.
var opencodeUsage = UsageFormat{Query: `
	WITH RECURSIVE family (id, began) AS (
		SELECT id, time_created FROM session WHERE id = ?1
		UNION
		SELECT s.id, s.time_created FROM session s JOIN family ON s.parent_id = family.id
	)
	SELECT
		m.time_updated,
		m.id,
		coalesce(m.data ->> '$.modelID', ''),
		m.time_created,
		m.data ->> '$.tokens.input',
		(m.data ->> '$.tokens.output') + coalesce(m.data ->> '$.tokens.reasoning', 0),
		coalesce(m.data ->> '$.tokens.cache.read', 0),
		coalesce(m.data ->> '$.tokens.cache.write', 0),
		coalesce(m.data ->> '$.cost', 0)
	FROM family CROSS JOIN message m
	WHERE m.session_id = family.id AND m.time_created >= family.began AND m.time_updated > ?2
		AND m.data ->> '$.role' = 'assistant'
	ORDER BY m.time_updated`,
}
