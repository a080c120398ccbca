package editors

var geminiUsage = UsageFormat{}
