// Command image builds the container image. It hands its arguments to
// hack/image, which is a module of its own and so out of reach of `go run`.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	err := run(os.Args[1:])
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		os.Exit(exit.ExitCode()) // the program that failed has said why
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/cascadegc/cascadegc")
	list.Stderr = os.Stderr
	root, err := list.Output()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "cascadegc-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	// Not `go run -C`, which would change what a relative -o means.
	source := filepath.Join(strings.TrimSpace(string(root)), "hack", "image")
	builder := filepath.Join(work, "image")
	if err := execute("go", "build", "-C", source, "-o", builder); err != nil {
		return err
	}
	return execute(builder, args...)
}

func execute(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
