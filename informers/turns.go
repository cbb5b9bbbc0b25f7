package informers

import (
	"context"
	"sync"
	"time"
)

// Lists take turns, first come, first served. That spares the server a thousand at once, and a kind
// that is still in line serves every round that has begun by its turn with one read.
const (
	listsAtOnce = 64
	// After this a slow list goes on, but no longer keeps others waiting. Were it shorter, lists
	// would reach a slow server faster than it answers them, and healthy kinds would seem to hang.
	longestTurn = 500 * time.Millisecond
)

func (in *Informers) awaitTurn(ctx context.Context) (end func(), _ error) {
	select {
	case in.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release := sync.OnceFunc(func() { <-in.turns })
	overtime := time.AfterFunc(longestTurn, release)
	return func() { overtime.Stop(); release() }, nil
}
