package informers

import (
	"context"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// limiterOf is nil if config sets no limit.
func limiterOf(config *rest.Config) flowcontrol.RateLimiter {
	if config.RateLimiter == nil && config.QPS > 0 {
		return flowcontrol.NewTokenBucketRateLimiter(config.QPS, max(config.Burst, 1))
	}
	return config.RateLimiter
}

// awaitToken comes before each request but discovery and watches. The wait says
// nothing of the server, so no timeout or stall may count it. The caller does not hold the lock.
func (in *Informers) awaitToken(ctx context.Context) error {
	if in.limiter == nil {
		return nil
	}
	return in.limiter.Wait(ctx)
}
