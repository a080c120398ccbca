package local

// A pool is what the workers share in order to take tasks that are for a role or for anyone.
type pool struct{} // SKELETON
