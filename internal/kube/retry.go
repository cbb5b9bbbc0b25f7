package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// RetryPolicy says which failures [Retry] repeats, and how soon.
type RetryPolicy struct {
	firstPause time.Duration
	repeats    func(error) bool
}

var (
	// WhileFailing is for a read that is one of several which must all succeed. On
	// a server that refuses every few requests, starting them all over would never end.
	WhileFailing = RetryPolicy{20 * time.Millisecond, func(err error) bool {
		var refusal *apierrors.StatusError
		ok := errors.As(err, &refusal)
		return ok && (refusal.Status().Code == http.StatusTooManyRequests || refusal.Status().Code >= 500)
	}}
	// WhileBusy is for a read that a person waits for, who would rather hear that an API is broken.
	WhileBusy = RetryPolicy{100 * time.Millisecond, func(err error) bool {
		return apierrors.IsTooManyRequests(err) && !ConversionFailed(err)
	}}
)

// Retry makes a read up to five times, and doubles the pause each time.
func Retry[Reply any](ctx context.Context, policy RetryPolicy, read func() (Reply, error)) (Reply, error) {
	const longestAsked = 2 * time.Second // a dead conversion webhook asks for ever more
	for pause := policy.firstPause; ; pause *= 2 {
		reply, err := read()
		asked := RetryAfter(err)
		if !policy.repeats(err) || pause > 8*policy.firstPause || asked > longestAsked || !Sleep(ctx, max(pause, asked)) {
			return reply, err
		}
	}
}

// RetryAfter is how long the server asks to be left alone, within reason.
func RetryAfter(err error) time.Duration {
	asked, _ := Overloaded(err)
	return min(asked, time.Minute)
}

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
