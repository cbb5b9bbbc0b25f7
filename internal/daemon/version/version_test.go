package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOf(t *testing.T) {
	platform := []debug.BuildSetting{{Key: "GOOS", Value: "linux"}, {Key: "GOARCH", Value: "arm64"}}
	unstamped := debug.BuildInfo{GoVersion: "go1.26.0", Main: debug.Module{Version: "(devel)"}, Settings: platform}
	assert.Equal(t, "devel (go1.26.0, linux/arm64)", Of(&unstamped).String())

	release := debug.BuildInfo{GoVersion: "go1.26.0", Main: debug.Module{Version: "v1.2.3"}, Settings: append(platform,
		debug.BuildSetting{Key: "vcs.revision", Value: "abc123"}, debug.BuildSetting{Key: "vcs.time", Value: "2026-01-02T03:04:05Z"})}
	assert.Equal(t, "v1.2.3 (commit abc123 of 2026-01-02T03:04:05Z, go1.26.0, linux/arm64)", Of(&release).String())
}

func TestAnInstalledModuleNamesItsCommit(t *testing.T) {
	for version, want := range map[string]string{
		"v0.0.0-20260102030405-0123456789ab":        "0123456789ab 2026-01-02T03:04:05Z",
		"v1.2.4-0.20260102030405-0123456789ab":      "0123456789ab 2026-01-02T03:04:05Z",
		"v1.3.0-rc.1.0.20260102030405-0123456789ab": "0123456789ab 2026-01-02T03:04:05Z",
		"v1.3.0-rc.1": " ",
	} {
		build := Of(&debug.BuildInfo{Main: debug.Module{Version: version}})
		assert.Equal(t, want, build.Commit+" "+build.Date, version)
	}
}
