package main

import (
	"archive/tar"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheImageIsTheProgramAloneAndNotRoot(t *testing.T) {
	tag, err := name.NewTag("cascadegc:dev")
	require.NoError(t, err)
	built, err := assemble([]byte("program"), build{version: "v1.2.3", arch: "arm64"})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "image.tar")
	require.NoError(t, tarball.WriteToFile(path, tag, built))

	image, err := tarball.ImageFromPath(path, &tag)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "linux/arm64", config.Platform().String())
	assert.Equal(t, "65532:65532", config.Config.User)
	assert.Equal(t, "v1.2.3", config.Config.Labels["org.opencontainers.image.version"])

	content := mutate.Extract(image)
	defer content.Close()
	files := tar.NewReader(content)
	header, err := files.Next()
	require.NoError(t, err)
	assert.Equal(t, []string{"/" + header.Name}, config.Config.Entrypoint)
	assert.EqualValues(t, 0o555, header.Mode)
	program, err := io.ReadAll(files)
	require.NoError(t, err)
	assert.Equal(t, "program", string(program))
	_, err = files.Next()
	assert.ErrorIs(t, err, io.EOF)
}

func TestBadInputWritesNothing(t *testing.T) {
	t.Chdir("../..")
	dir := t.TempDir()
	output := filepath.Join(dir, "image.tar")
	assert.ErrorContains(t, run(output, "Not A Name", "amd64"), "-tag")
	assert.ErrorContains(t, run(output, "cascadegc:dev", "abacus"), "build gc")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
