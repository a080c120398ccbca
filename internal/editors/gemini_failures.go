package editors

var geminiFailures = FailureFormat{}
