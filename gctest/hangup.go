package gctest

import (
	"context"
	"errors"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// whenStopping calls hangUp whenever the server takes no new connections. A
// stopping kube-apiserver waits for open watches for longer than envtest waits for it.
func whenStopping(ctx context.Context, server rest.Interface, hangUp func()) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := server.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
		var failed *net.OpError
		if errors.As(err, &failed) && failed.Op == "dial" && ctx.Err() == nil {
			hangUp()
		}
	}, 250*time.Millisecond)
}
