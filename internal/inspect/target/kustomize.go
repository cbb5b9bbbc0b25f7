package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// Kustomize builds a kustomization with a program on the PATH. Linking kustomize would add half to the collector's idle memory.
func Kustomize(ctx context.Context, folder string) ([]dump.Manifest, error) {
	for _, builder := range []struct{ program, verb string }{{"kubectl", "kustomize"}, {"kustomize", "build"}} {
		name := fmt.Sprintf("%s %s %s", builder.program, builder.verb, folder)
		built, err := exec.CommandContext(ctx, builder.program, builder.verb, "--", folder).Output()
		if errors.Is(err, exec.ErrNotFound) {
			continue
		}
		var failed *exec.ExitError
		if errors.As(err, &failed) && len(failed.Stderr) > 0 {
			return nil, printable.WithLines(fmt.Errorf("%s failed", name),
				strings.Split(strings.TrimSpace(string(failed.Stderr)), "\n")...)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return dump.ReadManifests(ctx, "the output of "+name, bytes.NewReader(built))
	}
	return nil, errors.New("-k needs kubectl or kustomize on the PATH: install one, or pipe the built manifests to --manifests -")
}
