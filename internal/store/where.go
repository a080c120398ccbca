package store

import "fmt"

// Where is a query's conditions, for one whose filters are optional.
type Where struct {
	// SQL follows "WHERE ws = $1".
	SQL  string
	Args []any
}

// And adds a condition, in which each $%d stands for the next of args.
func (w *Where) And(condition string, args ...any) {
	places := make([]any, len(args))
	for i, arg := range args {
		w.Args = append(w.Args, arg)
		places[i] = len(w.Args) + 1
	}
	w.SQL += " AND " + fmt.Sprintf(condition, places...)
}
