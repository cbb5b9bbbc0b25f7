// Package version says which build this is, from what the Go toolchain stamped into it.
package version

import (
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

// Build describes a binary. Its fields are the output of gc version.
type Build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Date     string `json:"date,omitempty"` // of the commit
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current describes the running binary.
func Current() Build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{GoVersion: runtime.Version()}
	}
	return Of(info)
}

// Of describes any binary.
func Of(info *debug.BuildInfo) Build {
	settings := map[string]string{"GOOS": runtime.GOOS, "GOARCH": runtime.GOARCH}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	b := Build{
		Version: info.Main.Version, Commit: settings["vcs.revision"], Date: settings["vcs.time"],
		Go: info.GoVersion, Platform: settings["GOOS"] + "/" + settings["GOARCH"],
	}
	if b.Commit == "" {
		b.Commit, b.Date = commitIn(b.Version)
	}
	if !strings.HasPrefix(b.Version, "v") {
		b.Version = "devel"
	}
	return b
}

var pseudoVersion = regexp.MustCompile(`[-.](\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)-([0-9a-f]{12})$`)

// commitIn reads a pseudo-version, which is all that `go install PACKAGE@COMMIT` stamps.
func commitIn(version string) (commit, date string) {
	m := pseudoVersion.FindStringSubmatch(version)
	if m == nil {
		return "", ""
	}
	return m[7], strings.Join(m[1:4], "-") + "T" + strings.Join(m[4:7], ":") + "Z"
}

func (b Build) String() string {
	parts := []string{b.Go, b.Platform}
	if b.Commit != "" {
		parts = append([]string{"commit " + b.Commit + " of " + b.Date}, parts...)
	}
	return b.Version + " (" + strings.Join(parts, ", ") + ")"
}
