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
	longestTurn = 100 * time.Millisecond // then a slow list goes on, but no longer keeps others waiting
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
