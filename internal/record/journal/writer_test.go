//go:build go1.25

package journal

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

var quiet = slog.New(slog.DiscardHandler)

func roomy(t *testing.T) Options {
	return Options{Dir: filepath.Join(t.TempDir(), "journal"), MaxSize: 1 << 30, MaxAge: 1000 * time.Hour}
}

func object(name string, owners ...graph.Object) graph.Object {
	o := graph.Object{Identity: graph.Identity{Kind: memtest.Pod.GroupKind(), Namespace: "shop", Name: name, UID: types.UID(name)}}
	for _, owner := range owners {
		o.Owners = append(o.Owners, graph.Reference{Kind: owner.Kind, Name: owner.Name, UID: owner.UID})
	}
	return o
}

func goneRecord(o graph.Object) collector.Record {
	return collector.Record{Type: collector.Gone, Time: time.Now(), Object: o}
}

func recordMany(w *Writer, from, to int) {
	for i := from; i < to; i++ {
		w.Record(goneRecord(object(fmt.Sprint(i))))
	}
	synctest.Wait()
}

func requireRun(t *testing.T, h History, from, to int) {
	t.Helper()
	require.Equal(t, to-from, len(h.Entries))
	for i, e := range h.Entries {
		require.Equal(t, fmt.Sprint(from+i), e.Object.Name)
	}
}

func sizes(t *testing.T, dir string) (all []int64, total int64) {
	files, err := filesOf(dir)
	require.NoError(t, err)
	for _, path := range files {
		info, err := os.Stat(path)
		require.NoError(t, err)
		all, total = append(all, info.Size()), total+info.Size()
	}
	return all, total
}

// A disk has room for some bytes more, and may hang.
type disk struct {
	room atomic.Int64
	gate chan struct{}
}

type diskFile struct {
	file
	*disk
}

func (d *disk) open(t *testing.T, options Options) *Writer {
	w, err := open(folder{Options: options, create: func(path string) (file, error) {
		if d.room.Load() == 0 {
			return nil, syscall.ENOSPC
		}
		f, err := createFile(path)
		return diskFile{f, d}, err
	}}, quiet)
	require.NoError(t, err)
	return w
}

func (f diskFile) Write(data []byte) (int, error) {
	if f.gate != nil {
		<-f.gate
	}
	written, err := f.file.Write(data[:min(int64(len(data)), f.room.Load())])
	if f.room.Add(-int64(written)); written < len(data) {
		err = syscall.ENOSPC
	}
	return written, err
}

func TestAFullDiskLosesNothingThatCanWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d disk
		options := roomy(t)
		w := d.open(t, options)
		recordMany(w, 0, 100)
		d.room.Store(1000)
		memtest.Pass(time.Minute)
		h := read(t, options.Dir, Query{})
		requireRun(t, h, 0, 7)
		assert.Empty(t, h.Warnings, "no part of a line is left")

		d.room.Store(1 << 20)
		memtest.Pass(time.Second)
		requireRun(t, read(t, options.Dir, Query{}), 0, 100)

		d.room.Store(10)
		recordMany(w, 100, 101)
		assert.ErrorIs(t, w.Close(), syscall.ENOSPC)
		requireRun(t, read(t, options.Dir, Query{}), 0, 100)
	})
}

func TestAHangingDiskHoldsNobodyUpAndLeavesAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, options := disk{gate: make(chan struct{})}, roomy(t)
		d.room.Store(1 << 30)
		w := d.open(t, options)
		w.room = 100
		recordMany(w, 0, 105)
		assert.Equal(t, 5, w.Lost())
		assert.ErrorContains(t, w.Close(), "has not answered")
		close(d.gate)
		synctest.Wait()
		h := read(t, options.Dir, Query{})
		requireRun(t, h, 0, 100)
		require.Len(t, h.Warnings, 1)
		assert.Contains(t, h.Warnings[0], " 5 entries")
	})
}

func TestFilesRotateBySizeAndTheOldestGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := roomy(t)
		options.MaxSize = 64 << 10
		w, err := Open(options, quiet)
		require.NoError(t, err)
		foreign := filepath.Join(options.Dir, "a-copy.jsonl")
		require.NoError(t, os.WriteFile(foreign, nil, 0o600))
		for i := range 100 {
			recordMany(w, i*10, i*10+10)
			memtest.Pass(time.Second)
		}
		require.NoError(t, w.Close())
		all, total := sizes(t, options.Dir)
		assert.Greater(t, len(all), filesPerLimit-2)
		assert.LessOrEqual(t, total, options.MaxSize)
		assert.FileExists(t, foreign)
		h := read(t, options.Dir, Query{})
		requireRun(t, h, 1000-len(h.Entries), 1000)
	})
}

func TestFilesRotateByAgeAndTheOldestGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := roomy(t)
		options.MaxAge = 16 * time.Minute
		w, err := Open(options, quiet)
		require.NoError(t, err)
		recordMany(w, 0, 1)
		memtest.Pass(61 * time.Second)
		recordMany(w, 1, 2)
		files, err := filesOf(options.Dir)
		require.NoError(t, err)
		require.Len(t, files, 2)

		require.NoError(t, os.Chtimes(files[0], time.Now(), time.Now())) // the disk's clock is not the test's
		memtest.Pass(15 * time.Minute)
		requireRun(t, read(t, options.Dir, Query{}), 0, 2)
		memtest.Pass(2 * time.Minute)
		requireRun(t, read(t, options.Dir, Query{}), 1, 2)
		require.NoError(t, w.Close())
	})
}

func TestAFolderThatIsRemovedIsMadeAgainWithAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := roomy(t)
		w, err := Open(options, quiet)
		require.NoError(t, err)
		recordMany(w, 0, 1)
		require.NoError(t, os.RemoveAll(options.Dir))
		recordMany(w, 1, 2)
		require.NoError(t, w.Close())
		h := read(t, options.Dir, Query{})
		requireRun(t, h, 1, 2)
		require.Len(t, h.Warnings, 1)
		assert.Contains(t, h.Warnings[0], "files were removed")
		assert.Equal(t, 1, w.Lost())
	})
}

func TestBadOptionsAreNamedAndLeaveNoFolder(t *testing.T) {
	dir := roomy(t).Dir
	for want, options := range map[string]Options{
		"at least 64Ki":   {dir, 1, time.Hour},
		"at least 1m":     {dir, 1 << 20, 0},
		"not a directory": {saved(t, "a file"), 1 << 20, time.Hour},
	} {
		_, err := Open(options, quiet)
		assert.ErrorContains(t, err, want)
		assert.NoDirExists(t, dir)
	}
}
