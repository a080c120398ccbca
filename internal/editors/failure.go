package editors

// FailureFormat is how an editor shows an error of its model's API.
type FailureFormat struct{}
