package agentcontext

import "github.com/agentcoord/coord/internal/host/git"

// Repo returns the checkout that a request names, for work on its files that needs no snapshot.
func (s *Service) Repo(checkout string) (git.Repo, error) {
	root, _, err := s.locate(checkout)
	return git.Repo{Root: root, Home: s.opts.Home}, err
}
