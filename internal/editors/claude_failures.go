package editors

var claudeFailures = FailureFormat{}
