package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// suspend writes a record, or gives new terms to the one that has the name.
func (w *world) suspend(id graph.Identity, variant int) {
	s := []annotations.Suspension{{Namespace: id.Namespace, Roots: []types.UID{id.UID}}, {Namespace: namespaces[0]}, {}}[variant%3]
	s.ID = w.newName("request")
	if variant%2 == 1 {
		s.Until = time.Now().Add(20 * time.Second)
	}
	home := annotations.ClusterRecords
	if s.Namespace != "" && variant%5 < 3 {
		home = s.Namespace
	}
	meta, _ := s.Record(home, fmt.Sprint("suspension-", variant%3))
	for _, record := range w.cluster.Objects(annotations.RecordKind) {
		if record.Namespace == home && record.Name == meta.Name {
			_ = w.cluster.Update(record.Identity, func(old *metav1.ObjectMeta) { old.Annotations = meta.Annotations })
			return
		}
	}
	_, _ = w.cluster.Create(annotations.RecordKind, meta)
}

func (w *world) records(ofBreaker bool) []graph.Object {
	return slices.DeleteFunc(w.cluster.Objects(annotations.RecordKind), func(record graph.Object) bool {
		return (record.Name == annotations.BreakerRecord) != ofBreaker
	})
}

func (w *world) deleteAll(records []graph.Object) {
	for _, record := range records {
		_ = w.cluster.Delete(record.Identity, metav1.DeleteOptions{})
	}
}

func (w *world) resume()      { w.deleteAll(w.records(false)) }
func (w *world) liftBreaker() { w.deleteAll(w.records(true)) }

// releaseBreaker ends its hold in one namespace, or in all.
func (w *world) releaseBreaker(variant int) {
	records := w.records(true)
	if variant%3 == 0 || len(records) == 0 {
		w.deleteAll(records)
		return
	}
	record := records[variant%len(records)]
	if len(record.Marks.Suspension.Namespaces) == 0 {
		return // gc resume would write nothing
	}
	_ = w.cluster.Update(record.Identity, func(meta *metav1.ObjectMeta) {
		var s annotations.Suspension
		if json.Unmarshal([]byte(meta.Annotations[annotations.SuspensionKey]), &s) != nil || len(s.Namespaces) == 0 {
			return
		}
		i := variant % len(s.Namespaces)
		s.Released = []string{s.Namespaces[i]}
		s.Namespaces = slices.Delete(s.Namespaces, i, i+1)
		next, _ := s.Record(meta.Namespace, meta.Name)
		meta.Annotations[annotations.SuspensionKey] = next.Annotations[annotations.SuspensionKey]
	})
}
