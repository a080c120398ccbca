package meter

const (
	UnsupportedReason  = unsupportedReason
	UnnamedReason      = unnamedReason
	MissingReason      = missingReason
	UnopenedReason     = unopenedReason
	UnreadableReason   = unreadableReason
	CutShortReason     = cutShortReason
	RewrittenReason    = rewrittenReason
	WithoutCountReason = withoutCountReason

	UnfinishedWarning = unfinishedWarning
	UnplacedWarning   = unplacedWarning

	MaxBatch = maxBatch
)
