package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// measureUndo times a bare client as it creates one wide tree, and gc undo as it brings that tree back.
func (l *lab) measureUndo(ctx context.Context) (table string, _ error) {
	var created, restored []float64
	for range l.repeats {
		namespace, err := l.newNamespace(ctx)
		if err != nil {
			return "", err
		}
		began := time.Now()
		f, err := l.plant(ctx, namespace, "object", []int{1, l.restored - 1})
		if err != nil {
			return "", err
		}
		created = append(created, time.Since(began).Seconds())
		if err := l.setOff(ctx, l.bare, f, background); err != nil {
			return "", err
		}
		took, err := l.undo(ctx, f)
		if err := errors.Join(err, l.clear(ctx, namespace)); err != nil {
			return "", err
		}
		restored = append(restored, took.Seconds())
		log.Printf("created in %.1f s, restored in %.1f s", created[len(created)-1], took.Seconds())
	}
	row := func(name string, seconds []float64) string {
		return fmt.Sprintf("| %s | %.1f (%.1f–%.1f) | %.2f |\n",
			name, median(seconds), slices.Min(seconds), slices.Max(seconds), median(seconds)/median(created))
	}
	return fmt.Sprintf("| %d objects | Seconds (range) | Time over the bare client's |\n|---|--:|--:|\n", l.restored) +
		row("created by a bare client", created) + row("brought back by `gc undo`", restored), nil
}

// undo times the whole command, with its search and its saving, and shows its progress.
func (l *lab) undo(ctx context.Context, f forest) (time.Duration, error) {
	root := f[0][0]
	cmd := exec.CommandContext(ctx, l.program, "undo", "configmap/"+root.Name, "-n", root.Namespace, "--yes",
		"--kubeconfig="+l.plane.Kubeconfig)
	cmd.Stderr = os.Stderr
	began := time.Now()
	output, err := cmd.Output()
	took := time.Since(began)
	if err != nil {
		return 0, fmt.Errorf("gc undo: %w\n%s", err, output)
	}
	back, err := l.client.List(ctx, configMaps, kube.ListOptions{Namespace: root.Namespace})
	if err == nil && len(back.Objects) != l.restored {
		err = fmt.Errorf("%d of %d objects came back", len(back.Objects), l.restored)
	}
	return took, err
}
