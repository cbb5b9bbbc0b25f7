package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/utils/ptr"
)

const versionOne = "testdata/v1"

func read(t *testing.T, path string, q Query) History {
	t.Helper()
	h, err := Read(t.Context(), path, q)
	require.NoError(t, err)
	return h
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "copy.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func uids(h History) string {
	var all []string
	for _, e := range h.Entries {
		all = append(all, string(e.Object.UID))
	}
	return strings.Join(all, " ")
}

func at(hour, minute, second int) time.Time {
	return time.Date(2026, 3, 1, hour, minute, second, 0, time.UTC)
}

// Every later release must pass this with the files as they are.
func TestVersionOneIsRead(t *testing.T) {
	h := read(t, versionOne, Query{})
	require.Equal(t, "d1 r1 r1 p1 p1 p1 p2 p2 n1 e1 s1", uids(h))
	assert.Equal(t, at(12, 0, 1).Add(500*time.Millisecond), h.Begins)
	assert.Equal(t, []string{
		"skipped line 5 of gc-20260301T120000.000000Z-aaaaaa.jsonl: it was cut off while it was written",
		"the disk was full or slow, and 7 entries up to 2026-03-01T14:30:00Z were never written",
	}, h.Warnings)

	pod, cause := Object{Kind: "Pod", Namespace: "shop", Name: "web-0", UID: "p1"}, Cause{
		Owners:  []Object{{"apps", "ReplicaSet", "shop", "web-5d9c", "r1"}, {"apps", "Deployment", "shop", "web", "d1"}},
		Request: Request{Reason: "Umzug nach Köln", Requester: "release-job"},
	}
	const reason = "owner ReplicaSet.apps shop/web-5d9c is gone"
	assert.Equal(t, []Entry{
		{Version: 1, Time: at(12, 0, 2), Step: Delete, Object: pod, Policy: "Background", Reason: reason, Error: "the webhook is down", Cause: cause},
		{Version: 1, Time: at(12, 5, 1), Step: Delete, Object: pod, Policy: "Background", Reason: reason, Cause: cause},
		{Version: 1, Time: at(12, 5, 31), Step: Gone, Object: pod, DeletedBy: ByCollector, Cause: cause},
	}, h.Entries[3:6])
	assert.Equal(t, ByOther, h.Entries[0].DeletedBy)
	assert.Equal(t, []Step{ShortenGrace, DropReferences, RemoveFinalizer}, []Step{h.Entries[6].Step, h.Entries[8].Step, h.Entries[9].Step})
	assert.Equal(t, ptr.To(int64(0)), h.Entries[6].Grace)
	assert.True(t, h.Entries[8].Observed)
	assert.Equal(t, "orphan", h.Entries[9].Finalizer)
	assert.Equal(t, 12, h.Entries[10].Omitted)
}

var queries = map[Query]string{
	{UID: "p2"}:                  "p2 p2",
	{Type: "pod", Name: "web-0"}: "p1 p1 p1 p2 p2",
	{Type: "pod", Name: "web-0", Namespace: "lab"}: "",
	{Type: "node", Name: "edge", Namespace: "lab"}: "e1",
	{Namespace: "lab"}:                   "n1 s1",
	{Type: "Deployments.v1.apps"}:        "d1",
	{Type: "networkpolicies.networking"}: "n1",
	{Type: "deployment.example.com"}:     "",
	{UID: "r1", Dependents: true}:        "r1 r1 p1 p1 p1",
	{UID: "d1", Dependents: true}:        "d1 r1 r1 p1 p1 p1",
	{Since: at(14, 0, 1)}:                "e1 s1",
	{Limit: 3}:                           "n1 e1 s1",
}

func TestQueries(t *testing.T) {
	for q, want := range queries {
		assert.Equal(t, want, uids(read(t, versionOne, q)), "%+v", q)
	}
	assert.Equal(t, 10, read(t, versionOne, Query{Limit: 1}).Earlier)
}

func line(uid, rest string) string {
	return fmt.Sprintf(`{"version":1,"time":"2026-03-01T13:00:00+01:00","step":"gone","object":{"kind":"Pod","name":"é","uid":%q}%s}`+"\n", uid, rest)
}

func TestACopyFromAnotherSystemReadsAlike(t *testing.T) {
	content := line("a", "") + line("b", "")
	want := read(t, saved(t, content), Query{})
	require.Equal(t, at(12, 0, 0), want.Entries[0].Time)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	require.NoError(t, err)
	for _, variant := range []string{"\ufeff" + content, utf16, strings.ReplaceAll(content, "\n", "\r\n\r\n"), strings.TrimSpace(content)} {
		assert.Equal(t, want, read(t, saved(t, variant), Query{}))
	}
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	for want, bad := range map[string]string{
		"it is not an entry":    string(bytes.Repeat([]byte{0}, 100)) + "\n",
		"it is too long":        strings.Repeat("x", 3*longestLine) + "\n",
		"it has version 2":      `{"version":2,"step":{"new":"shape"}}` + "\n",
		"it lacks a version":    "{}\n",
		"it is not valid UTF-8": strings.Replace(line("c", ""), "é", "\xe9", 1),
	} {
		h := read(t, saved(t, line("a", "")+bad+line("b", `,"addedLater":1`)), Query{})
		assert.Equal(t, "a b", uids(h))
		require.Len(t, h.Warnings, 1)
		assert.Contains(t, h.Warnings[0], "skipped line 2 of copy.jsonl: "+want)

		_, err := Read(t.Context(), saved(t, bad), Query{})
		assert.ErrorContains(t, err, want)
	}
	assert.Len(t, read(t, saved(t, line("a", "")+strings.Repeat("x\n", 1000)), Query{}).Warnings, mostWarnings+1)
}

func TestALineTornAnywhereLosesNoEarlierOne(t *testing.T) {
	last := line("b", "")
	for cut := range len(last) - 1 {
		assert.Equal(t, "a", uids(read(t, saved(t, line("a", "")+last[:cut]), Query{})))
		assert.Empty(t, read(t, saved(t, last[:cut]), Query{}).Entries)
	}
}

func TestEntriesThatRunTogetherAreNotTakenForATornLine(t *testing.T) {
	_, err := Read(t.Context(), saved(t, strings.ReplaceAll(line("a", "")+line("b", ""), "\n", "\r")), Query{})
	assert.ErrorContains(t, err, "it is not an entry")
}

func TestAFolderThatIsNoJournalIsAnError(t *testing.T) {
	_, err := Read(t.Context(), "testdata", Query{})
	assert.ErrorContains(t, err, "holds no .jsonl file")
	_, err = Read(t.Context(), filepath.Join(t.TempDir(), "missing"), Query{})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestACycleOfPartialChainsEnds(t *testing.T) {
	ownedBy := func(uid string) string {
		return `,"partial":true,"owners":[{"kind":"Pod","name":"é","uid":"` + uid + `"}]`
	}
	h := read(t, saved(t, line("a", ownedBy("b"))+line("b", ownedBy("c"))+line("c", ownedBy("b"))), Query{UID: "a"})
	assert.Equal(t, []string{"b", "c"}, []string{string(h.Entries[0].Owners[0].UID), string(h.Entries[0].Owners[1].UID)})
	assert.Len(t, h.Entries[0].Owners, 2)
}
