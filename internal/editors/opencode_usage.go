package editors

var opencodeUsage = UsageFormat{}
