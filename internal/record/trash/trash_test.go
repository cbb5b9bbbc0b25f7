package trash

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

var configMaps = origin{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}

func newStore(t *testing.T) store {
	s := store(t.TempDir())
	require.NoError(t, s.create())
	return s
}

// put writes past the code under test.
func (s store) put(t *testing.T, bucket []byte, key, value string) {
	require.NoError(t, s.with(false, func(db *bolt.DB) error {
		return db.Update(func(tx *bolt.Tx) error { return tx.Bucket(bucket).Put([]byte(key), []byte(value)) })
	}))
}

func end(name string, at deleted.Version, body string) sighting {
	m := metadata{Namespace: "shop", Name: name, UID: types.UID(name), ResourceVersion: format(at)}
	return sighting{origin: configMaps, metadata: m, at: at, gone: true, content: plain, body: []byte(body)}
}

func (s store) watch(t *testing.T, events ...sighting) {
	require.NoError(t, s.update(func(tx *transaction) error {
		tx.Began, tx.Written = tx.now, tx.now
		for _, event := range events {
			require.NoError(t, tx.watched(event))
		}
		return nil
	}))
}

func readAll(t *testing.T, source Source) *deleted.Record {
	record, err := source.Read(t.Context(), deleted.Query{})
	require.NoError(t, err)
	return record
}

// Every later release must pass this with the stored texts as they are.
func TestVersionOneIsRead(t *testing.T) {
	s := newStore(t)
	const origin = `"origin":{"version":"v1","kind":"ConfigMap","resource":"configmaps"}`
	const common = origin + `,"kept":"2026-03-01T12:00:00Z","addedLater":1`
	s.put(t, stateBucket, "state", `{"version":1,"cluster":"c1","scope":{"ignored":["leases"]},"began":"2026-03-01T11:00:00Z",
		"written":"2026-03-01T13:00:00Z","settled":40,"size":1,"streams":{"ConfigMap/":{`+origin+`,"position":50,"floor":5}}}`)
	for i, text := range []string{
		`{` + common + `,"at":10,"metadata":{"namespace":"shop","name":"a","uid":"a"},"deletion":{"content":"plain","ended":12,"orphaned":true}}` +
			"\n" + `{"metadata":{"namespace":"shop","name":"a","uid":"a"},"data":{"colour":"green"}}`,
		`{` + common + `,"at":11,"metadata":{"namespace":"shop","name":"b","uid":"b"},"unlink":{"apiVersion":"v1","kind":"ConfigMap","name":"a","uid":"a"}}`,
		`{` + common + `,"at":30,"metadata":{"namespace":"shop","name":"c","uid":"c"},"deletion":{"content":"missed","ended":30}}`,
		`{` + common + `,"at":30,"gap":{"after":20,"since":"2026-03-01T11:30:00Z"}}`,
	} {
		s.put(t, entriesBucket, fmt.Sprintf("\x00\x00\x00\x00\x00\x00\x00%c", i+1), text)
	}

	record := readAll(t, Source{Location: s, Cluster: "c1"})
	require.Len(t, record.Objects, 2)
	kept, lost := record.Objects[0], record.Objects[1]
	assert.Equal(t, "ConfigMap shop/a", kept.Identity().String())
	assert.Equal(t, map[string]any{"colour": "green"}, kept.State.Object["data"])
	assert.Equal(t, deleted.Object{State: kept.State, Began: 10, Ended: 12, Orphaned: true}, kept)
	assert.Contains(t, lost.Withheld, "not recording")
	require.Len(t, record.Unlinks, 1)
	assert.Equal(t, types.UID("a"), record.Unlinks[0].Reference.UID)
	var gaps [][2]deleted.Version
	for _, gap := range record.Gaps {
		gaps = append(gaps, [2]deleted.Version{gap.After, gap.Until})
	}
	assert.Equal(t, [][2]deleted.Version{{20, 30}, {40, 0}, {0, 5}}, gaps, "the outage, since it stopped, and before it began")

	_, err := (&Source{Location: s, Cluster: "c2"}).Read(t.Context(), deleted.Query{})
	assert.ErrorContains(t, err, "another cluster")
}

func TestTheOldestEntriesGoAndLeaveAGap(t *testing.T) {
	s := newStore(t)
	for i := range 10 {
		s.watch(t, end(fmt.Sprint(i), deleted.Version(i+1), strings.Repeat(" ", 10_000)))
	}
	prune := func(later time.Duration) (evicted int) {
		require.NoError(t, s.update(func(tx *transaction) error {
			tx.now = tx.now.Add(later)
			defer func() { evicted = tx.counts.Evicted }()
			return tx.prune(35_000, time.Hour)
		}))
		return evicted
	}
	assert.Equal(t, 7, prune(0))
	record := readAll(t, Source{Location: s})
	require.Len(t, record.Objects, 3)
	require.Len(t, record.Gaps, 1)
	assert.True(t, record.Gaps[0].Hides(7) && !record.Gaps[0].Hides(8))

	assert.Zero(t, prune(2*time.Hour), "they go for their age")
	require.NoError(t, s.view(func(tx *transaction) error {
		assert.Zero(t, tx.Size)
		assert.Zero(t, tx.entries.Stats().KeyN+tx.uids.Stats().KeyN)
		return nil
	}))
}

func TestTheFirstStateOfADeletionIsKept(t *testing.T) {
	s := newStore(t)
	marked := end("a", 5, `{"status":"before the cleanup"}`)
	marked.gone, marked.metadata.Deleted, marked.metadata.Finalizers = false, &metav1.Time{Time: time.Now()}, []string{"orphan"}
	last := end("a", 9, `{"status":"after it"}`)
	s.watch(t, marked, last, marked, last) // as when a watch is repeated
	record := readAll(t, Source{Location: s})
	require.Len(t, record.Objects, 1)
	o := record.Objects[0]
	assert.Equal(t, "before the cleanup", o.State.Object["status"])
	assert.Equal(t, []any{deleted.Version(5), deleted.Version(9), true}, []any{o.Began, o.Ended, o.Orphaned})
}

func TestASecretNeedsOneOfItsKeys(t *testing.T) {
	var keys [3]*age.X25519Identity
	for i := range keys {
		var err error
		keys[i], err = age.GenerateX25519Identity()
		require.NoError(t, err)
	}
	s, event := newStore(t), end("login", 1, "")
	event.origin = origin{Version: "v1", Kind: "Secret", Resource: "secrets"}
	var err error
	recorder := Recorder{recipients: []age.Recipient{keys[0].Recipient(), keys[1].Recipient()}}
	event.content, event.body, err = recorder.seal(event.origin, []byte(`{"data":"sesame"}`))
	require.NoError(t, err)
	s.watch(t, event)
	with := func(identities ...age.Identity) deleted.Object {
		return readAll(t, Source{Location: s, Identities: identities}).Objects[0]
	}
	assert.Equal(t, "sesame", with(keys[1]).State.Object["data"])
	assert.Contains(t, with(keys[2]).Withheld, "does not decrypt it")
	assert.Contains(t, with().Withheld, "give the private key")
}

func TestAFileThatCannotBeUsedIsRefusedAndKept(t *testing.T) {
	for want, spoil := range map[string]func(store){
		"needs a later release":   func(s store) { s.put(t, stateBucket, "state", `{"version":2,"streams":7}`) },
		"a part of it is missing": func(s store) { s.put(t, stateBucket, "state", `{}`) },
		"is not a trash":          func(s store) { require.NoError(t, os.WriteFile(s.path(), []byte(strings.Repeat("text", 9000)), 0o600)) },
		"is damaged":              func(s store) { require.NoError(t, os.Truncate(s.path(), int64(2*os.Getpagesize()))) },
	} {
		s := newStore(t)
		spoil(s)
		before, err := os.ReadFile(s.path())
		require.NoError(t, err)
		assert.ErrorContains(t, (&Recorder{options: Options{Dir: string(s)}, store: s}).check(), want)
		_, err = (&Source{Location: s}).Read(t.Context(), deleted.Query{})
		assert.ErrorContains(t, err, want)
		after, err := os.ReadFile(s.path())
		require.NoError(t, err)
		assert.Equal(t, before, after)
	}
	_, err := (&Source{Location: Folder(t.TempDir())}).Read(t.Context(), deleted.Query{})
	assert.ErrorContains(t, err, "is not a trash")
}

func TestARightInANamespaceDoesNotReachAnEarlierOne(t *testing.T) {
	created := time.Now()
	rights := newRights(
		func(_ context.Context, _ schema.GroupResource, namespace string) (bool, error) {
			return namespace != "" && namespace != "theirs", nil
		},
		func(_ context.Context, namespace string) (time.Time, error) {
			return map[string]time.Time{"ours": created, "theirs": created}[namespace], nil
		})
	allowed := func(namespace string, age time.Duration) bool {
		ok, err := rights.allow(t.Context(), &entry{Origin: configMaps, Metadata: metadata{Namespace: namespace, Created: metav1.NewTime(created.Add(age))}})
		require.NoError(t, err)
		return ok
	}
	assert.True(t, allowed("ours", time.Hour))
	assert.Empty(t, rights.denied)
	assert.False(t, allowed("ours", -time.Hour))
	assert.False(t, allowed("theirs", time.Hour))
	assert.False(t, allowed("gone", time.Hour))
	assert.False(t, allowed("", time.Hour))
	assert.Len(t, rights.denied, 1)
}

func TestTheRouteAnswersAsTheFolderDoesOrNotAtAll(t *testing.T) {
	s := newStore(t)
	s.watch(t, end("a", 1, `{"data":"one"}`), end("b", 2, `{"data":"two"}`))
	recorder := &Recorder{store: s, log: slog.New(slog.DiscardHandler)}
	remoteOf := func(handler http.Handler) Source {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		address, err := url.Parse(server.URL)
		require.NoError(t, err)
		return Source{Location: Remote(server.Client(), *address)}
	}
	answering := func(err error) http.Handler {
		return recorder.Handler(func(context.Context, schema.GroupResource, string) (bool, error) { return true, err })
	}
	assert.Equal(t, readAll(t, Source{Location: s}), readAll(t, remoteOf(answering(nil))))

	cutOff := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		answering(nil).ServeHTTP(whole, r)
		first, _, _ := strings.Cut(whole.Body.String(), "\n")
		fmt.Fprintln(w, first)
	})
	for want, handler := range map[string]http.Handler{
		"cannot be checked": answering(os.ErrDeadlineExceeded), "with a whole trash": cutOff, "serves no trash": http.NotFoundHandler(),
	} {
		source := remoteOf(handler)
		_, err := source.Read(t.Context(), deleted.Query{})
		assert.ErrorContains(t, err, want)
	}
}
