package editors

var opencodeFailures = FailureFormat{}
