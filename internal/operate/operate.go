// Package operate has what the packages below it share. They change a cluster for a user.
package operate

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Session is a user and their cluster.
type Session struct {
	Config  *rest.Config
	Speller kubectl.Speller
	// Say writes one line of the result, and Note one line beside it.
	Say, Note func(format string, args ...any)
}

// ErrNo ends an operation that did not do what was asked, and has told the user why.
var ErrNo = errors.New("not done")

// ClockOffset is what to add to this machine's time to get the API server's.
// A collector reads our deadlines by the cluster's clock, so a laptop that is an
// hour behind would have a tree killed at once. It is zero if the server does not say.
func (s Session) ClockOffset(ctx context.Context) time.Duration {
	return kube.ClockOffset(ctx, s.Config)
}
