package deleted

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

const (
	fileFormat  = "cascadegc.io/deleted"
	fileVersion = 1
)

// File is a saved record. It holds whole objects, Secrets too, so only its owner may read it.
type File struct {
	// Cluster is the UID of the namespace kube-system, if that could be read.
	Cluster types.UID `json:"cluster,omitempty"`
	// Root is the UID of the object whose deletion was saved.
	Root types.UID `json:"root"`
	Record
}

// envelope is the stored form. docs/formats.md describes it.
type envelope struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Content json.RawMessage `json:"content"`
}

func checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Save replaces the file at the path in one step, so that a kill leaves the old one or the new one.
func (f *File) Save(path string) error {
	content, err := json.Marshal(f)
	if err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = fmt.Fprintf(temporary, `{"format":%q,"version":%d,"sha256":%q,"content":%s}`+"\n",
		fileFormat, fileVersion, checksum(content), content)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}

// Open reads a file that Save wrote. Its errors never quote the file, which may hold Secrets.
func Open(path string) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var stored envelope
	err = json.Unmarshal(text, &stored)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, or was not saved by gc undo: it is not one whole JSON object", path)
	case stored.Format != fileFormat:
		return nil, fmt.Errorf("%s was not saved by gc undo", path)
	case stored.Version != fileVersion:
		return nil, fmt.Errorf("%s has format version %d, and this gc reads version %d", path, stored.Version, fileVersion)
	case stored.SHA256 != checksum(stored.Content):
		return nil, fmt.Errorf("%s is damaged: its checksum does not match", path)
	}
	f := &File{}
	if json.Unmarshal(stored.Content, f) != nil {
		return nil, fmt.Errorf("%s is damaged: its content cannot be read", path)
	}
	for i, o := range f.Objects {
		if o.State == nil || o.State.GetUID() == "" || o.State.GetName() == "" || o.Began == 0 {
			return nil, fmt.Errorf("%s is damaged: object %d lacks a state, a UID, a name or a version", path, i+1)
		}
	}
	if !slices.ContainsFunc(f.Objects, func(o Object) bool { return o.State.GetUID() == f.Root }) {
		return nil, fmt.Errorf("%s is damaged: it lacks the object whose deletion it holds", path)
	}
	return f, nil
}
