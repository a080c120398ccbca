package editors

var codexFailures = FailureFormat{}
