package editors

var codexUsage = UsageFormat{}
