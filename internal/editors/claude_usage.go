package editors

var claudeUsage = UsageFormat{}
