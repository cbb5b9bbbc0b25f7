package demo

import (
	"strings"
	"time"
	"unicode/utf8"
)

const (
	treeWidth = 23
	barWidth  = 32
	// Every chart has this scale, so that they can be compared, unless its run was too slow to fit.
	cellTime = 50 * time.Millisecond

	liveCell, terminatingCell, goneCell = "━", "┄", "×"
)

// chart draws the tree with each object's life beside it.
func (p *page) chart(r *run) {
	cell := cellTime
	for _, l := range r.lives {
		if !l.gone.IsZero() {
			cell = max(cell, l.gone.Sub(r.began)/(barWidth-2))
		}
	}
	// The first cell is the moment before the deletion.
	column := func(t time.Time) int { return 1 + int(t.Sub(r.began).Round(cell)/cell) }

	const cellsPerMark = 10
	var axis strings.Builder
	for at := 0; at < barWidth-cellsPerMark; at += cellsPerMark {
		axis.WriteString(pad("╷"+seconds(time.Duration(at)*cell), cellsPerMark))
	}
	p.line("\n  %s %s", pad("", treeWidth), p.paint(faint, strings.TrimSpace(axis.String())))

	for _, l := range r.lives {
		live, terminating, end := barWidth, 0, ""
		if !l.gone.IsZero() {
			live, end = column(l.gone), goneCell
		}
		if !l.deleted.IsZero() {
			live, terminating = column(l.deleted), live-column(l.deleted)
		}
		bar := p.paint(green, strings.Repeat(liveCell, live)) + p.paint(yellow, strings.Repeat(terminatingCell, terminating))
		bar += p.paint(red, end)
		name := pad(short(l.Identity), treeWidth-utf8.RuneCountInString(l.branch))
		p.line("  %s%s%s %s", p.paint(faint, l.branch), name, bar, r.fateOf(l))
	}
	p.line("  %s%s live  %s terminating  %s gone", pad("", treeWidth),
		p.paint(green, liveCell), p.paint(yellow, terminatingCell), p.paint(red, goneCell))
}

func (r *run) fateOf(l *life) string {
	switch {
	case !l.gone.IsZero():
		return seconds(l.gone.Sub(r.began))
	case !l.freed.IsZero():
		return "kept, with no owner"
	}
	return "kept, untouched"
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(text)))
}
