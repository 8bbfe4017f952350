package authd

import "errors"

func (s *server) sample(e *entry) ([]byte, error) {
	if e.OAuth || len(e.Command) > 0 {
		return nil, errors.New("this build stores plain secrets only")
	}
	return e.Value, nil
}

func (s *server) reveal(name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, ok := s.vault.contents.Entries[name]
	if !ok {
		return nil, ErrNotFound
	}
	return e.Value, nil
}

type fetched struct{}
