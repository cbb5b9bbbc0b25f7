package informers

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// insist repeats a read that is one of several which must all succeed. On a
// server that refuses every few requests, starting them all over would never end.
func insist[Reply any](ctx context.Context, read func() (Reply, error)) (Reply, error) {
	const firstPause, longestPause = 20 * time.Millisecond, 160 * time.Millisecond
	for pause := firstPause; ; pause *= 2 {
		reply, err := read()
		if !passing(err) || pause > longestPause {
			return reply, err
		}
		select {
		case <-ctx.Done():
			return reply, err
		case <-time.After(pause):
		}
	}
}

// passing reports a refusal that the next request may not get.
func passing(err error) bool {
	var refusal *apierrors.StatusError
	return errors.As(err, &refusal) &&
		(refusal.ErrStatus.Code == http.StatusTooManyRequests || refusal.ErrStatus.Code >= http.StatusInternalServerError)
}
