package main

// storedPromises returns the lines of promises/stored.txt: the keys of the JSON that coord
// stores, and the fields of job steps.
func storedPromises(source packagesByPath) []string {
	keys := namedJSONShapes(source, map[string]string{
		"fleet_agents.record":            "internal/fleet/local.record",
		"open_work.record":               "internal/fleet/work.record",
		"open_work.record of a worktree": "internal/fleet/work.line",
		"landings.record":                "internal/fleet/landing.record",
		"instructions_seen.record":       "internal/fleet/instructions.record",
		"local_transcripts.seen":         "internal/fleet/meter.seen",
		"local_transcripts.progress":     "internal/fleet/meter.progress",
		"alerts.json":                    "internal/delivery/alert.Settings",
	})
	return append(keys, stepPromises(source)...)
}
