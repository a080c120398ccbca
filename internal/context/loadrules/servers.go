package loadrules

import (
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// applyConfigs makes a server as visible as the most visible config that has it switched on.
func (v *viewBuilder) applyConfigs() {
	listed := map[string][]*item{} // the servers, by the id of each config
	for _, it := range v.items {
		for _, id := range it.row.Configs {
			listed[id] = append(listed[id], it)
		}
	}

	winners := v.configsByServerName(listed)
	for _, config := range v.items {
		if !config.isVisible() {
			continue
		}
		for _, server := range listed[config.row.Id] {
			state, reason := v.serverState(server, config, winners)
			if !isMoreVisible(server.load.State, state) {
				v.setState(server, state, reason)
			}
		}
	}
}

// configsByServerName returns the config from which the editor takes the server of each name.
// It is empty for an editor that takes them all.
func (v *viewBuilder) configsByServerName(listed map[string][]*item) map[string]*item {
	winners := map[string]*item{}
	for _, rule := range v.rules.NameRules {
		if rule.Kind != snapshot.MCPServer {
			continue
		}
		rule.Kind = snapshot.MCPConfig
		for _, config := range v.byPrecedence(rule) {
			for _, server := range listed[config.row.Id] {
				name := declaredName(server.row)
				key := config.effect.GetPrefix() + name
				if winners[key] == nil && config.effect.GetSkippedServers()[name] == "" && !isCoords(config) {
					winners[key] = config
				}
			}
		}
	}
	return winners
}

// serverState returns what one config's entry makes of a server.
func (v *viewBuilder) serverState(server, config *item, winners map[string]*item) (state, reason string) {
	name := declaredName(server.row)
	winner := winners[config.effect.GetPrefix()+name]
	// The status is the same for every start, so it counts only where the settings are not known better.
	isOff := server.row.Status == snapshot.Disabled && (v.rules.Configure == nil || isCoords(config))
	switch why := config.effect.GetSkippedServers()[name]; {
	case why != "":
		return Ignored, why
	case isOff || slices.Contains(config.effect.GetDisabledServers(), name):
		return Ignored, "does not start it, as it is disabled"
	case server.row.Status == snapshot.Invalid:
		return Ignored, "does not start it, as it is invalid"
	case config.load.State == OnDemand:
		return OnDemand, "gets it through coord"
	case winner != nil && winner != config && !isCoords(config):
		return Shadowed, "takes the server of that name from " + winner.row.Source
	}
	return Loaded, ""
}

// isCoords reports whether a config is coord's own, whose servers reach an editor through the bridge.
func isCoords(config *item) bool { return config.place == editors.Place{Pattern: OwnConfig} }

// declaredName returns a server's name in its configs. A row has NAME@CONFIG if another has that name too.
func declaredName(server *coordv1.Resource) string {
	firstConfig := strings.TrimPrefix(server.Configs[0], snapshot.ID(snapshot.MCPConfig, ""))
	return strings.TrimSuffix(server.Name, "@"+firstConfig)
}
