package informers

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// retry repeats a read that is one of several which must all succeed. On a
// server that refuses every few requests, starting them all over would never end.
func retry[Reply any](ctx context.Context, read func() (Reply, error)) (Reply, error) {
	const firstPause, longestPause = 20 * time.Millisecond, 160 * time.Millisecond
	const longestAsked = 2 * time.Second // a dead conversion webhook asks for ever more
	for pause := firstPause; ; pause *= 2 {
		reply, err := read()
		asked := retryAfter(err)
		if !passing(err) || pause > longestPause || asked > longestAsked || !sleep(ctx, max(pause, asked)) {
			return reply, err
		}
	}
}

// retryAfter is how long the server asks to be left alone, within reason.
func retryAfter(err error) time.Duration {
	asked, _ := kube.Overloaded(err)
	return min(asked, time.Minute)
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// passing reports a refusal that the next request may not get.
func passing(err error) bool {
	var refusal *apierrors.StatusError
	return errors.As(err, &refusal) &&
		(refusal.ErrStatus.Code == http.StatusTooManyRequests || refusal.ErrStatus.Code >= http.StatusInternalServerError)
}
