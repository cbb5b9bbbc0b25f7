package why

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

var eventKind = schema.GroupKind{Kind: "Event"}

type event struct {
	About struct {
		Kind string    `json:"kind"`
		Name string    `json:"name"`
		UID  types.UID `json:"uid"`
	} `json:"involvedObject"`
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Each client sets only some of these. All are in UTC, and so compare as text.
	Last   string `json:"lastTimestamp"`
	Time   string `json:"eventTime"`
	Series struct {
		Last string `json:"lastObservedTime"`
	} `json:"series"`
}

func (e event) when() string { return max(e.Last, e.Time, e.Series.Last) }

var events = inventory.NewDetail[event](inventory.DetailSpec{Name: "event", Kinds: []schema.GroupKind{eventKind}})

const (
	mostWarnings = 3
	// After this many objects, a namespace's warnings are read all at once.
	mostEventLookups = 8
	longestQuote     = 1024
)

// eventLog is the warnings that have been read, by the name of their object.
type eventLog struct {
	lookups     int
	byNamespace map[string]map[string][]event
}

// eventsOf lists an object's warnings, the latest first.
func (x *explainer) eventsOf(ctx context.Context, id inventory.ID) []event {
	namespace := cmp.Or(id.Namespace, metav1.NamespaceDefault)
	byName, known := x.events.byNamespace[namespace]
	if !known {
		x.events.lookups++
		selector := fields.Set{"type": corev1.EventTypeWarning}
		if x.events.lookups <= mostEventLookups {
			selector["involvedObject.name"] = id.Name
		}
		byName = x.readWarnings(ctx, namespace, selector)
		if x.events.lookups > mostEventLookups {
			x.events.byNamespace[namespace] = byName
		}
	}
	found := slices.DeleteFunc(slices.Clone(byName[id.Name]), func(e event) bool {
		noUID := e.About.UID == "" || string(e.About.UID) == id.Name // a kubelet gives its Node's name
		return e.About.UID != id.UID && (!noUID || e.About.Kind != id.Kind)
	})
	slices.SortStableFunc(found, func(a, b event) int { return strings.Compare(b.when(), a.when()) })
	return found
}

func (x *explainer) readWarnings(ctx context.Context, namespace string, selector fields.Set) map[string][]event {
	byName := map[string][]event{}
	items, _ := events.ListWhere(ctx, x.inv, inventory.Scope{Kind: eventKind, Namespace: namespace}, selector.AsSelector().String())
	for _, item := range items {
		if e := item.Value; e.Type == corev1.EventTypeWarning {
			byName[e.About.Name] = append(byName[e.About.Name], e)
		}
	}
	return byName
}

// warnings quotes an object's latest warnings.
func (x *explainer) warnings(ctx context.Context, id inventory.ID) (quotes []string) {
	said := map[string]bool{}
	for _, e := range x.eventsOf(ctx, id) {
		if said[e.Reason+e.Message] || len(quotes) == mostWarnings {
			continue
		}
		said[e.Reason+e.Message] = true
		heading := "warning " + e.Reason
		if at, err := time.Parse(time.RFC3339, e.when()); err == nil {
			heading += " at " + at.UTC().Format(time.RFC3339)
		}
		quotes = append(quotes, clip(heading+": "+e.Message))
	}
	return quotes
}

// clip keeps a message of 32 kB from burying the answer.
func clip(text string) string {
	if len(text) <= longestQuote {
		return text
	}
	return strings.ToValidUTF8(text[:longestQuote], "") + "…"
}
