package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func column(samples []sample, pick func(sample) float64) (values []float64) {
	for _, s := range samples {
		values = append(values, pick(s))
	}
	return values
}

func rates(samples []sample) []float64 {
	return column(samples, func(s sample) float64 { return s.rate })
}

// figure writes a dash for what is undefined because no object was dealt with in time.
func figure(format string, value float64) string {
	if math.IsInf(value, 0) || math.IsNaN(value) {
		return "–"
	}
	return fmt.Sprintf(format, value)
}

func cascadeTable(results []result) string {
	var table strings.Builder
	table.WriteString("| Cascade | By | Objects a second (range) | Time over the bare client's | " +
		"Requests an object | CPU an object, µs | Peak memory, MiB |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, r := range results {
		for i, samples := range r.samples {
			name, mark, cpu, peak := r.String(), "", "", ""
			if i > 0 {
				name = ""
			}
			if r.contenders[i].command != nil {
				cpu = figure("%.0f", 1e6*median(column(samples, func(s sample) float64 { return s.cpu })))
				peak = figure("%.0f", median(column(samples, func(s sample) float64 { return s.peak }))/(1<<20))
			}
			if slices.ContainsFunc(samples, func(s sample) bool { return s.cutShort }) {
				mark = " †"
			}
			all := rates(samples)
			fmt.Fprintf(&table, "| %s | %s%s | %.0f (%.0f–%.0f) | %s | %s | %s | %s |\n", name, r.contenders[i].name, mark,
				median(all), slices.Min(all), slices.Max(all), figure("%.2f", median(rates(r.samples[0]))/median(all)),
				figure("%.2f", median(column(samples, func(s sample) float64 { return s.requests }))), cpu, peak)
		}
	}
	return table.String() + "\n† Not finished when the watching ended, so the figures are for the objects dealt with until then.\n"
}

func barrierTable(rows []barrierRow) string {
	var table strings.Builder
	table.WriteString("| Setting | Median, ms (range) | Tuned stock's | Requests a deletion | " +
		"Tuned stock's | CPU, % of a core | Tuned stock's |\n|---|--:|--:|--:|--:|--:|--:|\n")
	spread := func(l latencies) string {
		return fmt.Sprintf("%.0f (%.0f–%.0f)", median(l.millis), slices.Min(l.millis), slices.Max(l.millis))
	}
	for _, r := range rows {
		fmt.Fprintf(&table, "| %s | %s | %s | %.1f | %.1f | %.1f | %.1f |\n",
			r.setting, spread(r.ours), spread(r.tuned), r.ours.requests, r.tuned.requests, 100*r.ours.cpu, 100*r.tuned.cpu)
	}
	return table.String()
}

// publish prints a table, and puts it between its markers in performance.md.
func (l *lab) publish(section, table string) error {
	method, err := l.method()
	if err != nil {
		return err
	}
	text := table + "\n" + method + "\n"
	if fmt.Println(text); l.docs == "" {
		return nil
	}
	path := filepath.Join(l.docs, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	begin, end := "<!-- "+section+" -->\n", "<!-- end of "+section+" -->"
	head, rest, hasBegin := strings.Cut(string(page), begin)
	_, tail, hasEnd := strings.Cut(rest, end)
	if !hasBegin || !hasEnd {
		return fmt.Errorf("%s has no markers for the section %q", path, section)
	}
	return os.WriteFile(path, []byte(head+begin+text+end+tail), 0o644)
}

func (l *lab) method() (string, error) {
	server, serverErr := l.typed.ServerVersion()
	etcd, etcdErr := controlplane.Program("etcd")
	fs, fsErr := procfs.NewDefaultFS()
	if err := errors.Join(serverErr, etcdErr, fsErr); err != nil {
		return "", err
	}
	version, versionErr := exec.Command(etcd, "--version").Output()
	processors, cpuErr := fs.CPUInfo()
	if err := errors.Join(versionErr, cpuErr); err != nil {
		return "", err
	}
	firstLine, _, _ := strings.Cut(string(version), "\n")
	return fmt.Sprintf("Kubernetes %s, etcd %s and %s, all on %d cores of %s.",
		server.GitVersion, strings.TrimPrefix(firstLine, "etcd Version: "),
		runtime.Version(), runtime.NumCPU(), processors[0].ModelName), nil
}

func (l *lab) draw(svg string) error {
	if l.docs == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(l.docs, "performance.svg"), []byte(svg), 0o644)
}

// chart is a bar for each median, with a line for its range.
func chart(results []result) string {
	const left, width, bar, top = 170, 520, 13, 50
	colours := []string{"#9aa0a6", "#1a73e8", "#e8a33d", "#b3541e"}
	fastest := 0.0
	for _, r := range results {
		fastest = max(fastest, slices.Max(rates(slices.Concat(r.samples...))))
	}
	var svg strings.Builder
	group := bar*len(colours) + 14
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">`+
		"\n", left+width+60, top+group*len(results))
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/><text x="10" y="22" font-size="14">Objects a second</text>` +
		"\n")
	for i, who := range results[0].contenders {
		fmt.Fprintf(&svg, `<rect x="%d" y="12" width="11" height="11" fill="%s"/><text x="%d" y="22">%s</text>`+"\n",
			left+110*i, colours[i], left+110*i+16, who.name)
	}
	for row, r := range results {
		fmt.Fprintf(&svg, `<text x="10" y="%d" font-size="12">%s</text>`+"\n", top+group*row+2*bar, r)
		for i, samples := range r.samples[:len(colours)] {
			y, all := top+group*row+bar*i, rates(samples)
			x := func(rate float64) float64 { return left + width*rate/fastest }
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, left, y, x(median(all))-left, bar-2, colours[i])
			fmt.Fprintf(&svg, `<path d="M%.1f %dH%.1f" stroke="black"/>`, x(slices.Min(all)), y+bar/2-1, x(slices.Max(all)))
			fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%.0f</text>`+"\n", x(slices.Max(all))+5, y+bar-4, median(all))
		}
	}
	return svg.String() + "</svg>\n"
}
