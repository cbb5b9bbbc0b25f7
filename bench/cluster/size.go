package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// measureSize starts each collector on an empty cluster, on one with many kinds, and on one with many objects too.
func (l *lab) measureSize(ctx context.Context) (c comparison, _ error) {
	const mebibyte, watching = 1 << 20, 30 * time.Second
	contenders := []contender{l.ours, l.tuned}
	peaks := map[string][]float64{}
	for _, kinds := range []int{0, l.mostKinds} {
		if err := l.defineKinds(kinds); err != nil {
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
	for _, who := range contenders {
		began := time.Now()
		err := l.with(ctx, who, func(p process) error {
			c.set("Seconds from the start to the first collection", who, (time.Since(began) - startUpMargin).Seconds())
			time.Sleep(5 * time.Second)
			before, beforeErr := l.usage(ctx, p)
			time.Sleep(watching)
			after, afterErr := l.usage(ctx, p)
			c.set("Peak memory, MiB", who, after.peak/mebibyte)
			c.set("Idle CPU, % of a core", who, 100*(after.cpu-before.cpu)/watching.Seconds())
			c.set("Idle requests a second on objects, with the server's own", who, (after.requests-before.requests)/watching.Seconds())
			c.set("Peak memory for one more kind, KiB", who, (peaks[who.name][1]-peaks[who.name][0])/1024/float64(l.mostKinds))
			return errors.Join(beforeErr, afterErr)
		})
		if err != nil {
			return c, fmt.Errorf("%s: %w", who.name, err)
		}
	}
	return c, nil
}
