// Package spend puts prices on the tokens that agents have used, and holds the fleet to its budgets.
package spend

// Service stands in for the bus's GetUsage.
type Service struct{} // SKELETON
