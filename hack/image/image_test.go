package main

import (
	"archive/tar"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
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

func TestSeveralProcessorsShareOneName(t *testing.T) {
	tag, err := name.NewTag("cascadegc:v1.2.3")
	require.NoError(t, err)
	var images []v1.Image
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := assemble([]byte(arch), build{arch: arch})
		require.NoError(t, err)
		images = append(images, image)
	}
	path, unpacked := filepath.Join(t.TempDir(), "image.tar"), t.TempDir()
	require.NoError(t, writeIndex(path, tag, images))
	require.NoError(t, exec.Command("tar", "-xf", path, "-C", unpacked).Run())

	root, err := layout.ImageIndexFromPath(unpacked)
	require.NoError(t, err)
	require.NoError(t, validate.Index(root))
	names, err := root.IndexManifest()
	require.NoError(t, err)
	require.Len(t, names.Manifests, 1)
	assert.Equal(t, "cascadegc:v1.2.3", names.Manifests[0].Annotations["org.opencontainers.image.ref.name"])

	index, err := root.ImageIndex(names.Manifests[0].Digest)
	require.NoError(t, err)
	entries, err := index.IndexManifest()
	require.NoError(t, err)
	users := map[string]string{}
	for _, entry := range entries.Manifests {
		image, err := index.Image(entry.Digest)
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		users[entry.Platform.String()] = config.Config.User
	}
	assert.Equal(t, map[string]string{"linux/amd64": "65532:65532", "linux/arm64": "65532:65532"}, users)
}

func TestBadInputWritesNothing(t *testing.T) {
	t.Chdir("../..")
	dir := t.TempDir()
	output := filepath.Join(dir, "image.tar")
	assert.ErrorContains(t, run(output, "Not A Name", "amd64", ""), "-tag")
	assert.ErrorContains(t, run(output, "cascadegc:dev", ",amd64", ""), "-arch")
	assert.ErrorContains(t, run(output, "cascadegc:dev", "abacus", ""), "build gc")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
