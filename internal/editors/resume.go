package editors

// ResumeFormat is how an editor goes on with an earlier conversation.
type ResumeFormat struct{}
