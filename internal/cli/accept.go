package cli

import (
	"fmt"
	"os"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const (
	acceptFlag     = "accept-unread"
	acceptVariable = "CASCADEGC_ACCEPT_UNREAD"
)

// withAcceptance adds --accept-unread, once.
func (s *source) withAcceptance() *source {
	if flags := s.cmd.Flags(); flags.Lookup(acceptFlag) == nil {
		flags.Var(&s.accepted, acceptFlag,
			"do without these if you may not read them, as in secrets, *.example.com, elsewhere or * (default: $"+acceptVariable+")")
	}
	return s
}

// accept tells an inventory which kinds the user does without.
func (s *source) accept(inv *inventory.Inventory) error {
	inv.Accepted = s.accepted
	list := os.Getenv(acceptVariable)
	if len(s.accepted) > 0 || list == "" {
		return nil
	}
	if err := inv.Accepted.Set(list); err != nil {
		return fmt.Errorf("%s: %w", acceptVariable, err)
	}
	return nil
}
