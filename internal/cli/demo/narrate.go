package demo

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

type actor string

const (
	user         actor = "you"
	theCollector actor = "collector"
	theServer    actor = "server"
	theKubelet   actor = "kubelet"
)

// An event is one entry of a timeline.
type event struct {
	at        time.Duration
	who       actor
	what, why string
}

// narrate puts a record in plain words. The reasons are the collector's own.
func (r *run) narrate(record collector.Record) (e event, worthTelling bool) {
	name := short(record.Object.Identity)
	e = event{at: time.Since(r.began), who: theCollector, why: record.Reason}
	for _, l := range r.lives {
		e.why = strings.ReplaceAll(e.why, l.String(), short(l.Identity))
	}
	switch {
	case record.Type == collector.Gone && record.Object.Kind == pod.GroupKind():
		e.who, e.what = theKubelet, "has stopped "+name+", and it is gone"
	case record.Type == collector.Gone:
		e.who, e.what = theServer, name+" is gone"
	case record.Type == collector.PassedBarrier:
		e.what = "makes sure that it has seen all that " + name + " owns"
	case record.Type != collector.Stepped || record.Err != nil:
		return e, false
	case record.Action == propagation.DropReferences:
		e.what = "removes the owner reference from " + name
	case record.Action == propagation.RemoveFinalizer:
		e.what = fmt.Sprintf("takes the %s finalizer off %s", record.Finalizer, name)
	case record.Policy == metav1.DeletePropagationForeground:
		e.what = "deletes " + name + ", in the foreground too"
	default:
		e.what = "deletes " + name
	}
	return e, true
}

func short(id graph.Identity) string { return id.Kind.Kind + "/" + id.Name }
