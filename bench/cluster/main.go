// Command cluster measures gc on a real API server, beside the stock collector
// and a bare client. It needs Linux, and KUBEBUILDER_ASSETS with etcd,
// kube-apiserver and kube-controller-manager. `make bench-cluster` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	program                          string
	objects                          int
	repeats                          int
	patience                         time.Duration
	storm, idle                      time.Duration
	crowd                            int
	restored                         int
	manyKinds, mostKinds, population int
	part                             string
	docs                             string
}

var parts = []string{"cascades", "barrier", "kinds", "namespaces", "size", "fence", "handback", "trash", "undo"}

func main() {
	var s settings
	flag.StringVar(&s.program, "gc", "bin/gc", "the program to measure")
	flag.IntVar(&s.objects, "objects", 1500, "objects in a wide cascade, and in all the small trees together")
	flag.IntVar(&s.repeats, "repeats", 3, "how often each cascade is measured")
	flag.DurationVar(&s.patience, "patience", 10*time.Second,
		"how long a cascade is watched; one that takes longer is judged by its rate until then")
	flag.DurationVar(&s.storm, "storm", time.Minute, "how long twenty foreground deletions a second go on")
	flag.DurationVar(&s.idle, "idle", 10*time.Minute,
		"how long an idle collector is watched; stock resumes each watch once in ten minutes")
	flag.IntVar(&s.crowd, "crowd", 50_000, "objects in the crowded namespace")
	flag.IntVar(&s.restored, "restored", 10_000, "objects in the tree that is brought back, and in the large namespace")
	flag.IntVar(&s.manyKinds, "kinds", 300, "custom kinds, for the parts kinds and namespaces")
	flag.IntVar(&s.mostKinds, "size-kinds", 1000, "custom kinds, for the part size")
	flag.IntVar(&s.population, "size-objects", 200_000, "objects, for the part size")
	flag.StringVar(&s.part, "part", "", strings.Join(parts, ", ")+"; the default is the first two")
	flag.StringVar(&s.docs, "docs", "", "a folder whose performance.md and performance.svg get the results")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case s.part != "" && !slices.Contains(parts, s.part):
		return fmt.Errorf("-part is %q, and must be one of %s", s.part, strings.Join(parts, ", "))
	case s.objects < 10 || min(s.restored, s.repeats, s.crowd, s.manyKinds, s.mostKinds, s.population) < 1 ||
		min(s.patience, s.idle) <= 0 || s.storm < time.Second:
		return errors.New("-objects must be 10 or more, -storm a second or more, and the other numbers above zero")
	}
	l, err := newLab(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()

	switch s.part {
	case "kinds":
		c, err := l.measureKinds(ctx)
		if err != nil {
			return err
		}
		lists, err := l.measureLists(ctx)
		if err != nil {
			return err
		}
		return l.publish("kinds", l.tableOf(c)+"\n"+lists)
	case "namespaces":
		return l.publishComparison(l.measureNamespaces(ctx))
	case "size":
		return l.publishComparison(l.measureSize(ctx))
	case "fence":
		return l.show(l.measureFence(ctx))
	case "handback":
		return l.show(l.measureHandBack(ctx))
	case "trash":
		table, err := l.measureTrash(ctx)
		if err != nil {
			return err
		}
		return l.publish("trash", table)
	case "undo":
		table, err := l.measureUndo(ctx)
		if err != nil {
			return err
		}
		return l.publish("undo", table)
	}
	if s.part != "barrier" {
		results, err := l.measureCascades(ctx)
		if err == nil {
			err = errors.Join(l.publish("cascades", cascadeTable(results)), l.draw(chart(results)))
		}
		if err != nil {
			return err
		}
	}
	if s.part != "cascades" {
		rows, err := l.measureBarrier(ctx)
		if err != nil {
			return err
		}
		return l.publish("barrier", barrierTable(rows))
	}
	return nil
}

func (l *lab) publishComparison(c comparison, err error) error {
	if err != nil {
		return err
	}
	return l.publish(l.part, l.tableOf(c))
}
