package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

// A lab is one API server, on which the contenders take turns.
type lab struct {
	settings
	plane      *controlplane.Plane
	client     kube.Client
	typed      *kubernetes.Clientset
	namespaces int
	kinds      int // custom ones

	bare, bareForeground, ours, tuned, stock contender
}

// A contender is a collector. A bare client has no command.
type contender struct {
	name    string
	command []string
}

func newLab(ctx context.Context, s settings) (*lab, error) {
	manager, err := controlplane.Program("kube-controller-manager")
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(s.program); err != nil {
		return nil, fmt.Errorf("-gc: %w", err)
	}
	ctrllog.SetLogger(logr.Discard()) // envtest complains if it has none
	l := &lab{settings: s}
	if l.plane, err = controlplane.Start(); err != nil {
		return nil, err
	}
	kubeconfig := "--kubeconfig=" + l.plane.Kubeconfig
	stock := []string{manager, kubeconfig, "--controllers=garbage-collector-controller,namespace-controller",
		"--leader-elect=false", "--secure-port=0"}
	l.bare, l.stock = contender{name: "bare client"}, contender{"stock", stock}
	l.bareForeground = contender{name: "bare foreground"}
	l.ours = contender{"cascadegc", []string{s.program, "run", kubeconfig}}
	l.tuned = contender{"tuned stock", append(stock, "--kube-api-qps=100000", "--kube-api-burst=100000",
		"--concurrent-gc-syncs=64", "--concurrent-namespace-syncs=64")}
	if l.client, err = kube.New(l.plane.Config); err == nil {
		l.typed, err = kubernetes.NewForConfig(l.plane.Config)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, errors.Join(err, l.plane.Stop())
	}
	return l, nil
}

func (l *lab) close() error {
	l.client.Close()
	return l.plane.Stop()
}

func (l *lab) newNamespace(ctx context.Context) (string, error) {
	l.namespaces++
	name := fmt.Sprint("bench-", l.namespaces)
	_, err := l.client.Create(ctx, kube.Namespaces, metav1.ObjectMeta{Name: name})
	return name, err
}

// A process is a running contender. The bare client's is the benchmark itself.
type process struct{ procfs.Proc }

// startUpMargin keeps the rest of a start-up out of what is measured.
const startUpMargin = 500 * time.Millisecond

// with runs a contender, and calls measure once it collects.
func (l *lab) with(ctx context.Context, c contender, measure func(process) error) error {
	pid := os.Getpid()
	if c.command != nil {
		cmd := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
		if err := cmd.Start(); err != nil {
			return err
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		if err := l.awaitCollector(ctx, metav1.NamespaceDefault); err != nil {
			return fmt.Errorf("%s does not collect: %w", c.name, err)
		}
		pid = cmd.Process.Pid
		time.Sleep(startUpMargin)
	}
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	return measure(process{proc})
}

// awaitCollector returns when the running collector has seen the ConfigMaps that were made before.
func (l *lab) awaitCollector(ctx context.Context, namespace string) error {
	nobody := graph.Object{Identity: graph.Identity{Kind: configMaps.GroupKind(), Name: "nobody", UID: "nobody"}}
	canary, err := l.create(ctx, namespace, fmt.Sprint("canary-", time.Now().UnixNano()), &nobody)
	if err != nil {
		return err
	}
	return l.awaitGone(ctx, configMaps, canary)
}

func (l *lab) awaitGone(ctx context.Context, r kube.Resource, o graph.Object) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	err := l.await(ctx, r, o.Namespace, o.Version, func(e kube.WatchEvent) bool {
		return e.Type == "DELETED" && e.Object.UID == o.UID
	})
	if err != nil {
		return fmt.Errorf("wait for %s to go: %w", o.Identity, err)
	}
	return nil
}

// await watches from a version until an event satisfies done. Unlike polling, that adds no requests.
func (l *lab) await(ctx context.Context, r kube.Resource, namespace, version string, done func(kube.WatchEvent) bool) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	for finished := false; ; {
		options := kube.WatchOptions{Namespace: namespace, Version: version, Seconds: 300}
		err := l.client.Watch(watching, r, options, func(e kube.WatchEvent) {
			if version = e.Object.Version; !finished && done(e) {
				finished = true
				stop()
			}
		})
		switch {
		case finished:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && !errors.Is(err, kube.ErrInterrupted):
			return err
		}
	}
}

// usage is what has been spent so far.
type usage struct {
	requests float64 // on objects, by the server's own count, watches aside
	all      float64 // watches and discovery too
	cpu      float64 // seconds
	peak     float64 // resident bytes
}

func (l *lab) usage(ctx context.Context, p process) (u usage, _ error) {
	metrics, err := l.typed.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return u, err
	}
	for line := range strings.Lines(string(metrics)) {
		if !strings.HasPrefix(line, "apiserver_request_total{") {
			continue
		}
		fields := strings.Fields(line)
		count, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		if err != nil {
			return u, err
		}
		u.all += count
		if !strings.Contains(line, `,resource=""`) && !strings.Contains(line, `verb="WATCH"`) {
			u.requests += count
		}
	}
	stat, statErr := p.Stat()
	status, statusErr := p.NewStatus()
	u.cpu, u.peak = stat.CPUTime(), float64(status.VmHWM)
	return u, errors.Join(statErr, statusErr)
}
