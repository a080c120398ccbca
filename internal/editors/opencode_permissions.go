package editors

import "slices"

// opencodePermission is a rule about the names for which a tool may be used.
type opencodePermission struct{ pattern, action string }

// denies reports whether a tool may not be used for a name. The last rule that fits decides.
func (o *opencodeStart) denies(tool, name string) bool {
	rules, known := o.permissions[tool]
	if !known {
		rules = slices.Concat(o.mergePermissions("*"), o.mergePermissions(tool))
		o.permissions[tool] = rules
	}
	for _, rule := range slices.Backward(rules) {
		if matchesWildcard(rule.pattern, name) {
			return rule.action == "deny"
		}
	}
	return false
}

// mergePermissions returns the rules of all configs for one tool. A config has either a table of
// them, which is merged with a table before it, or one action for all names.
func (o *opencodeStart) mergePermissions(tool string) []opencodePermission {
	var table []opencodePermission
	var forAll string
	if o.layers.Last("tools", tool).IsFalse() {
		forAll = "deny"
	}
	for i, layer := range o.layers {
		setting := layer.Get("permission", tool)
		if !setting.IsSet() {
			continue
		}
		if forAll = setting.Text(); forAll != "" {
			table = nil
			continue
		}
		for _, pattern := range o.KeysInOrder(o.configs[i], "permission", tool) {
			table = withPermission(table, opencodePermission{pattern, setting.Get(pattern).Text()})
		}
	}
	if forAll != "" {
		return []opencodePermission{{"*", forAll}}
	}
	return table
}

// withPermission adds a rule. One whose pattern is known keeps the position of the earlier rule.
func withPermission(rules []opencodePermission, rule opencodePermission) []opencodePermission {
	i := slices.IndexFunc(rules, func(earlier opencodePermission) bool { return earlier.pattern == rule.pattern })
	if i < 0 {
		return append(rules, rule)
	}
	rules[i] = rule
	return rules
}
