package past

import (
	"context"
	"sync"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// compaction finds the oldest version that can be listed. Most kinds share it, so the last
// answer is tried first. They may differ: a watch cache can still list what etcd has dropped.
type compaction struct {
	mu   sync.Mutex
	last deleted.Version
}

// oldest is the first version from since to now at which listable holds.
func (c *compaction) oldest(
	ctx context.Context, listable func(context.Context, deleted.Version) (bool, error), since, now deleted.Version,
) (deleted.Version, error) {
	if ok, err := listable(ctx, since); ok || err != nil {
		return since, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	low, high := since, now // low cannot be listed, and high can
	for guesses := []deleted.Version{c.last, c.last - 1}; low+1 < high; {
		middle := low + (high-low)/2
		if len(guesses) > 0 {
			if low < guesses[0] && guesses[0] < high {
				middle = guesses[0]
			}
			guesses = guesses[1:]
		}
		ok, err := listable(ctx, middle)
		switch {
		case err != nil:
			return 0, err
		case ok:
			high = middle
		default:
			low = middle
		}
	}
	c.last = high
	return high, nil
}
