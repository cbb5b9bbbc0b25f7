// Command image builds gc into a container image, as a file that docker load,
// kind and crane read. It needs no daemon and pulls no base image.
//
// It is a module of its own so that users of the library do not require
// go-containerregistry. Start it with `go run ./deploy/image`.
package main

import (
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	output := flag.String("o", "bin/cascadegc.tar", "the file to write")
	tag := flag.String("tag", "cascadegc:dev", "the image's name")
	arch := flag.String("arch", runtime.GOARCH, "the processor, as GOARCH names it; several, with commas, make an OCI archive")
	modfile := flag.String("modfile", "", "the go.mod to build with, in place of the module's own")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*output, *tag, *arch, *modfile); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(output, tagged, arches, modfile string) error {
	tag, err := name.NewTag(tagged)
	if err != nil {
		return fmt.Errorf("-tag: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return err
	}
	// Beside the output, so that a rename can put the finished file in place.
	work, err := os.MkdirTemp(filepath.Dir(output), ".image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	var images []v1.Image
	var version string
	for arch := range strings.SplitSeq(arches, ",") {
		program, build, err := compile(filepath.Join(work, "gc"), arch, modfile)
		if err != nil {
			return err
		}
		image, err := assemble(program, build)
		if err != nil {
			return err
		}
		images, version = append(images, image), build.version
	}
	archive := filepath.Join(work, "image.tar")
	if len(images) == 1 {
		err = tarball.WriteToFile(archive, tag, images[0])
	} else {
		err = writeIndex(archive, tag, images)
	}
	if err != nil {
		return err
	}
	if err := os.Rename(archive, output); err != nil {
		return err
	}
	fmt.Printf("wrote %s to %s: %s for linux/%s\n", tag, output, version, arches)
	return nil
}

// build is what the image says of the program in it.
type build struct{ version, commit, arch string }

func compile(path, arch, modfile string) (program []byte, _ build, _ error) {
	if arch == "" {
		return nil, build{}, errors.New("-arch has an empty name")
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-modfile="+modfile, "-o", path,
		"github.com/cascadegc/cascadegc/cmd/gc")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, build{}, fmt.Errorf("build gc: %w", err)
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil, build{}, err
	}
	built := build{version: strings.Trim(info.Main.Version, "()"), arch: arch} // "(devel)" outside a repository
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			built.commit = setting.Value
		}
	}
	program, err = os.ReadFile(path)
	return program, built, err
}
