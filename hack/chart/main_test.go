package main

import (
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChartIsInStep(t *testing.T) {
	deploy := os.DirFS("../../deploy")
	want, err := generate(deploy)
	require.NoError(t, err)
	entries, err := fs.ReadDir(deploy, generated)
	require.NoError(t, err)
	assert.Len(t, entries, len(want), "run make chart")
	for _, entry := range entries {
		got, err := fs.ReadFile(deploy, path.Join(generated, entry.Name()))
		require.NoError(t, err)
		assert.Equal(t, want[entry.Name()], string(got), "%s is out of date: run make chart", entry.Name())
	}
}
