package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// measureSize starts each collector on an empty cluster, on one with many kinds, and on one with many objects too.
func (l *lab) measureSize(ctx context.Context) (c comparison, _ error) {
	const mebibyte = 1 << 20
	contenders := []contender{l.ours, l.tuned}
	peaks := map[string][]float64{}
	for _, kinds := range []int{0, l.mostKinds} {
		if err := l.defineKinds(ctx, kinds); err != nil {
			return c, err
		}
		for _, who := range contenders {
			err := l.with(ctx, who, func(p process) error {
				used, err := l.usage(ctx, p)
				peaks[who.name] = append(peaks[who.name], used.peak)
				return err
			})
			if err != nil {
				return c, err
			}
		}
	}
	if _, _, err := l.fillNamespaces(ctx, 100, l.population/100); err != nil {
		return c, err
	}
	for _, who := range slices.Repeat(contenders, l.repeats) {
		began := time.Now()
		err := l.with(ctx, who, func(process) error {
			c.add("Seconds from the start to the first collection", who, (time.Since(began) - startUpMargin).Seconds())
			return nil
		})
		if err != nil {
			return c, fmt.Errorf("%s: %w", who.name, err)
		}
	}
	for _, who := range contenders {
		err := l.with(ctx, who, func(p process) error {
			log.Printf("watching %s idle for %s", who.name, l.idle)
			time.Sleep(20 * time.Second)
			before, beforeErr := l.usage(ctx, p)
			kube.Sleep(ctx, l.idle)
			after, afterErr := l.usage(ctx, p)
			c.add("Peak memory, MiB", who, after.peak/mebibyte)
			c.add("Peak memory for one more kind, KiB", who, (peaks[who.name][1]-peaks[who.name][0])/1024/float64(l.mostKinds))
			c.add("Idle CPU, % of a core", who, 100*(after.cpu-before.cpu)/l.idle.Seconds())
			c.add("Idle requests a second, with the server's own", who, (after.all-before.all)/l.idle.Seconds())
			c.add("The same, without watches and discovery", who, (after.requests-before.requests)/l.idle.Seconds())
			return errors.Join(beforeErr, afterErr)
		})
		if err != nil {
			return c, fmt.Errorf("%s: %w", who.name, err)
		}
	}
	return c, nil
}
