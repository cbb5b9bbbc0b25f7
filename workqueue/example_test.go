package workqueue_test

import (
	"context"
	"fmt"

	"github.com/cascadegc/cascadegc/workqueue"
)

// A small group is not stuck behind a large one that came first.
func Example() {
	const large, small = 1, 2
	queue := workqueue.New[string, string](workqueue.Options{Workers: 1})
	for _, key := range []string{"batch-1", "batch-2", "batch-3"} {
		queue.Add(key, "pods", large)
	}
	queue.Add("web", "pods", small)

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_ = queue.WaitIdle(ctx)
	}()
	queue.Run(ctx, func(_ context.Context, key string) error {
		fmt.Println(key)
		return nil
	})
	// Output:
	// batch-1
	// web
	// batch-2
	// batch-3
}
