package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// measureTrash compares a collector with one that keeps a trash: in a cascade, and in memory among live objects.
func (l *lab) measureTrash(ctx context.Context) (_ string, err error) {
	dir, err := os.MkdirTemp("", "cascadegc-trash-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// One that requires its trash collects only once that has listed everything, so the start is not measured.
	pair := [2]contender{l.ours, {"with a trash", slices.Concat(l.ours.command, []string{"--trash", dir, "--trash-required"})}}
	times, err := l.trashTimes(ctx, pair, dir)
	if err != nil {
		return "", err
	}
	memory, err := l.trashMemory(ctx, pair, dir)
	return times + "\n" + memory, err
}

func (l *lab) trashTimes(ctx context.Context, pair [2]contender, dir string) (string, error) {
	var table strings.Builder
	table.WriteString("| Cascade | Objects a second (range) | With a trash | Time with over without |\n|---|--:|--:|--:|\n")
	spread := func(all []float64) string {
		return fmt.Sprintf("%.0f (%.0f–%.0f)", median(all), slices.Min(all), slices.Max(all))
	}
	for _, c := range l.cascades() {
		var speeds [2][]float64
		for range l.repeats {
			for i, who := range pair {
				s, err := l.sample(ctx, who, c)
				if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
					return "", fmt.Errorf("%s, %s: %w", who.name, c, err)
				}
				speeds[i] = append(speeds[i], s.rate)
			}
		}
		ratio := figure("%.2f", median(speeds[0])/median(speeds[1]))
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", c, spread(speeds[0]), spread(speeds[1]), ratio)
	}
	return table.String(), nil
}

func (l *lab) trashMemory(ctx context.Context, pair [2]contender, dir string) (string, error) {
	namespace, err := l.newNamespace(ctx)
	if err != nil {
		return "", err
	}
	var table strings.Builder
	table.WriteString("| Live objects | Peak memory, MiB | With a trash | Difference |\n|--:|--:|--:|--:|\n")
	live := 0
	for step, size := range []int{l.crowd / 10, l.crowd / 2, l.crowd} {
		if _, err := l.plant(ctx, namespace, fmt.Sprint("live", step), []int{size - live}); err != nil {
			return "", err
		}
		live = size
		var peaks [2]float64
		for i, who := range pair {
			err := l.with(ctx, who, func(p process) error {
				used, err := l.usage(ctx, p)
				peaks[i] = used.peak / (1 << 20)
				return err
			})
			if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
				return "", fmt.Errorf("%s, %d objects: %w", who.name, live, err)
			}
		}
		fmt.Fprintf(&table, "| %d | %.0f | %.0f | %.0f |\n", live, peaks[0], peaks[1], peaks[1]-peaks[0])
	}
	return table.String(), nil
}
