// Command sandbox runs a throwaway control plane with the collector until it is
// interrupted. `make sandbox` finds the programs and starts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

const welcome = `
The sandbox is ready. In another terminal:

  export KUBECONFIG=%q
  export PATH=%q:%q:"$PATH"

  gc tree deployment/web

docs/tutorial.md goes on from there.

The sandbox has no kubelet and no controllers, so Pods never run and nothing is made again.
The collector logs each step below. Ctrl-C stops the sandbox and removes its data.

`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	self, err := os.Executable() // gc is beside it
	if err != nil {
		return err
	}

	fmt.Println("Starting etcd and kube-apiserver on loopback.")
	return serve(ctx, func(kubeconfig string) {
		fmt.Printf(welcome, kubeconfig, filepath.Dir(self), os.Getenv("KUBEBUILDER_ASSETS"))
	})
}

// serve runs the sandbox until ctx ends. It calls ready once the collector is.
func serve(ctx context.Context, ready func(kubeconfig string)) (err error) {
	plane, err := controlplane.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	if err := createExample(ctx, plane.Config); err != nil {
		return fmt.Errorf("create the example objects: %w", err)
	}
	c, err := collector.New(plane.Config, collector.Options{})
	if err != nil {
		return err
	}

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return c.Run(ctx) })
	select {
	case <-c.Ready():
		ready(plane.Kubeconfig)
	case <-ctx.Done():
	}
	return running.Wait()
}
