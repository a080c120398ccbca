package overview

import (
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// An entrySet keeps the latest entry under each key, and counts how many there were.
type entrySet struct {
	// added has nil in place of each entry that a later one has replaced.
	added   []*coordv1.DigestEntry
	indexOf map[string]int
}

func (s *entrySet) add(key string, entry *coordv1.DigestEntry) {
	if s.indexOf == nil {
		s.indexOf = map[string]int{}
	}
	entry.Count = 1
	if i, found := s.indexOf[key]; found {
		entry.Count += s.added[i].GetCount()
		s.added[i] = nil
	}
	s.indexOf[key] = len(s.added)
	s.added = append(s.added, entry)
}

// entries returns the latest under each key, in the order in which they were added.
func (s *entrySet) entries() []*coordv1.DigestEntry {
	return slices.DeleteFunc(slices.Clone(s.added), func(e *coordv1.DigestEntry) bool { return e == nil })
}
