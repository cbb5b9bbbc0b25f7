package main

import (
	"fmt"
	"strings"
)

// A comparison is some figures of ours beside tuned stock's. Each is the median of its samples.
type comparison struct {
	names   []string
	figures map[string]map[string][]float64 // by name and contender
}

func (c *comparison) add(name string, by contender, value float64) {
	if c.figures == nil {
		c.figures = map[string]map[string][]float64{}
	}
	if c.figures[name] == nil {
		c.names, c.figures[name] = append(c.names, name), map[string][]float64{}
	}
	c.figures[name][by.name] = append(c.figures[name][by.name], value)
}

func (l *lab) tableOf(c comparison) string {
	var table strings.Builder
	table.WriteString("| | cascadegc | Tuned stock | Ratio |\n|---|--:|--:|--:|\n")
	for _, name := range c.names {
		ours, stock := median(c.figures[name][l.ours.name]), median(c.figures[name][l.tuned.name])
		ratio := "–"
		if stock > 0 {
			ratio = fmt.Sprintf("%.2f", ours/stock)
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", name, threeDigits(ours), threeDigits(stock), ratio)
	}
	return table.String()
}

func threeDigits(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}
