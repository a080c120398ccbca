package editors

// UsageFormat is how the counts of tokens are read from an editor's transcripts.
type UsageFormat struct{}
