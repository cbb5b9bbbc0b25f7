package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// openFile chooses where to save, and takes in what an earlier run saved there, since that run saw further back.
func (u *Undo) openFile(ctx context.Context) (err error) {
	u.file = &deleted.File{Cluster: ClusterID(ctx, u.Server), Root: u.root.UID}
	if u.path = u.SaveTo; u.path == "" {
		if u.path, err = defaultPath(u.root.UID); err != nil {
			return fmt.Errorf("there is nowhere to save the deleted objects, so choose a file with --save: %w", err)
		}
	}
	if info, err := os.Stat(u.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	} else if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so nothing can be saved there", u.path)
	}
	saved, err := deleted.Open(u.path)
	if err == nil && saved.Root != u.root.UID {
		err = fmt.Errorf("%s holds another deletion", u.path)
	}
	if err != nil {
		return fmt.Errorf("%w. It is not overwritten: choose another file with --save", err)
	}
	u.Earlier = withSaved{u.Earlier, &saved.Record}
	return nil
}

// withSaved is a source, which may be nil, and a file that was saved after it was read.
type withSaved struct{ earlier, saved deleted.Source }

func (w withSaved) Read(ctx context.Context, query deleted.Query) (*deleted.Record, error) {
	record, err := w.saved.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	return withEarlier(ctx, w.earlier, query, record)
}

func defaultFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "cascadegc", "undo"), err
}

func defaultPath(root types.UID) (string, error) {
	folder, err := defaultFolder()
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, url.PathEscape(string(root))+".json"), os.MkdirAll(folder, 0o700)
}

// savedEarlier lists the files in the default folder that hold a deletion of that name.
func savedEarlier(target graph.Identity) (paths []string) {
	folder, err := defaultFolder()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(folder) // most users have none
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if file, err := deleted.Open(path); err == nil && nameOf(rootOf(file)) == nameOf(target) {
			paths = append(paths, path)
		}
	}
	return paths
}

// rootOf names the object whose deletion a file holds.
func rootOf(file *deleted.File) graph.Identity { return latest(&file.Record, file.Root).Identity() }

// forget removes a default file whose objects are all back, since it may hold Secrets.
func (u *Undo) forget(plan *Plan) {
	complete := plan.Count(NameTaken) == 0
	if u.SaveTo == "" && complete && os.Remove(u.path) == nil {
		plan.Saved = ""
	}
}

// From makes the undo go on from a saved file, and returns the root of its deletion.
// Whatever the wanted identity says must be true of that.
func (u *Undo) From(ctx context.Context, file *deleted.File, wanted graph.Identity) (graph.Identity, error) {
	root := rootOf(file)
	if here := ClusterID(ctx, u.Server); here != "" && file.Cluster != "" && here != file.Cluster {
		return root, errors.New("it was saved from another cluster")
	}
	if wanted.Name != "" && (wanted.Kind != root.Kind || wanted.Name != root.Name) ||
		wanted.Namespace != "" && wanted.Namespace != root.Namespace || wanted.UID != "" && wanted.UID != root.UID {
		return root, fmt.Errorf("it holds another deletion, that of %s with the UID %s", root, root.UID)
	}
	u.Earlier = file
	return root, nil
}
