package local

// A limit is an error of the model's API that keeps an agent from working.
type limit struct{} // SKELETON

// isLimited reports whether the agent must not be given a new task.
func (r record) isLimited() bool { return false } // SKELETON

// describeLimit says what the agent waits for, or "" if it is not limited.
func (r record) describeLimit() string { return "" } // SKELETON
