package apiserver_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

const (
	hold       = "example.com/hold"
	orphan     = metav1.FinalizerOrphanDependents
	foreground = metav1.FinalizerDeleteDependents
)

var (
	start     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	configMap = schema.GroupKind{Kind: "ConfigMap"}
	running   = apiserver.Traits{Graceful: true, Running: true, DefaultGrace: 30}
	job       = apiserver.TraitsOf(schema.GroupKind{Group: "batch", Kind: "Job"})
)

type options = metav1.DeleteOptions

func grace(seconds int64) options                 { return options{GracePeriodSeconds: &seconds} }
func policy(p metav1.DeletionPropagation) options { return options{PropagationPolicy: &p} }

func orphanDependents(value bool) options {
	return options{OrphanDependents: &value}
}

func TestDelete(t *testing.T) {
	for name, c := range map[string]struct {
		traits     apiserver.Traits
		finalizers []string
		requests   []options // ten seconds apart
		want       string    // after the last
	}{
		"plain":                      {requests: []options{{}}, want: "removed"},
		"no grace for other kinds":   {requests: []options{grace(30)}, want: "removed"},
		"no grace for an idle Pod":   {traits: apiserver.TraitsOf(schema.GroupKind{Kind: "Pod"}), requests: []options{grace(30)}, want: "removed"},
		"a running Pod's own grace":  {traits: running, requests: []options{{}}, want: "updated due=30s grace=30 []"},
		"the request's grace":        {traits: running, requests: []options{grace(60)}, want: "updated due=1m0s grace=60 []"},
		"negative grace":             {traits: running, requests: []options{grace(-5)}, want: "updated due=1s grace=1 []"},
		"shorter, from the first":    {traits: running, requests: []options{{}, grace(20)}, want: "updated due=20s grace=20 []"},
		"shorter, and already past":  {traits: running, requests: []options{{}, grace(5)}, want: "updated due=10s grace=1 []"},
		"longer":                     {traits: running, requests: []options{{}, grace(60)}, want: "unchanged due=30s grace=30 []"},
		"zero":                       {traits: running, requests: []options{{}, grace(0)}, want: "removed"},
		"zero, but held":             {traits: running, finalizers: []string{hold}, requests: []options{{}, grace(0)}, want: "updated due=10s grace=0 [example.com/hold]"},
		"a policy during the grace":  {traits: running, requests: []options{{}, policy("Orphan")}, want: "unchanged due=30s grace=30 []"},
		"held":                       {finalizers: []string{hold}, requests: []options{{}}, want: "updated due=0s grace=0 [example.com/hold]"},
		"held, again":                {finalizers: []string{hold}, requests: []options{{}, {}}, want: "unchanged due=0s grace=0 [example.com/hold]"},
		"foreground":                 {finalizers: []string{orphan, hold}, requests: []options{policy("Foreground")}, want: "updated due=0s grace=0 [example.com/hold foregroundDeletion]"},
		"the latest policy wins":     {requests: []options{policy("Foreground"), policy("Orphan")}, want: "updated due=0s grace=0 [orphan]"},
		"background removes both":    {requests: []options{policy("Orphan"), policy("Background")}, want: "removed"},
		"no policy keeps what is":    {traits: job, finalizers: []string{foreground, hold}, requests: []options{{}}, want: "updated due=0s grace=0 [foregroundDeletion example.com/hold]"},
		"a Job orphans":              {traits: job, requests: []options{{}}, want: "updated due=0s grace=0 [orphan]"},
		"a Job in the background":    {traits: job, requests: []options{policy("Background")}, want: "removed"},
		"orphanDependents":           {requests: []options{orphanDependents(true)}, want: "updated due=0s grace=0 [orphan]"},
		"orphanDependents, refusing": {traits: job, finalizers: []string{foreground}, requests: []options{orphanDependents(false)}, want: "removed"},
	} {
		t.Run(name, func(t *testing.T) {
			o := &metav1.ObjectMeta{Finalizers: c.finalizers, Generation: 1}
			var outcome apiserver.Outcome
			for i, request := range c.requests {
				var err error
				outcome, err = apiserver.Delete(o, c.traits, request, start.Add(time.Duration(i)*10*time.Second))
				require.NoError(t, err)
			}
			got := []string{"unchanged", "updated", "removed"}[outcome]
			if outcome != apiserver.Removed {
				got += fmt.Sprintf(" due=%s grace=%d %v", o.DeletionTimestamp.Sub(start), *o.DeletionGracePeriodSeconds, o.Finalizers)
				assert.EqualValues(t, 2, o.Generation)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestARefusedDeleteChangesNothing(t *testing.T) {
	both := orphanDependents(true)
	both.PropagationPolicy = ptr.To(metav1.DeletePropagationOrphan)
	for reason, requests := range map[metav1.StatusReason][]options{
		metav1.StatusReasonConflict: {*metav1.NewPreconditionDeleteOptions("other"), *metav1.NewRVDeletionPrecondition("6")},
		metav1.StatusReasonInvalid:  {policy("Soon"), both},
	} {
		for _, request := range requests {
			o := &metav1.ObjectMeta{UID: "uid", ResourceVersion: "7"}
			before := o.DeepCopy()
			_, err := apiserver.Delete(o, running, request, start)
			assert.Equal(t, reason, apierrors.ReasonForError(err))
			assert.Equal(t, before, o)
		}
	}
}

func TestAVersionPreconditionFailsIfTheDeleteTakesTheLastFinalizer(t *testing.T) {
	request := policy("Background")
	request.Preconditions = &metav1.Preconditions{ResourceVersion: ptr.To("7")}
	for traits, want := range map[apiserver.Traits]metav1.StatusReason{{}: metav1.StatusReasonConflict, {Graceful: true}: ""} {
		_, err := apiserver.Delete(&metav1.ObjectMeta{ResourceVersion: "7", Finalizers: []string{orphan}}, traits, request, start)
		assert.Equal(t, want, apierrors.ReasonForError(err))
	}
}

func TestUpdate(t *testing.T) {
	live := metav1.ObjectMeta{UID: "uid", ResourceVersion: "7", Finalizers: []string{hold}}
	deleted := func(traits apiserver.Traits) metav1.ObjectMeta {
		o := *live.DeepCopy()
		_, err := apiserver.Delete(&o, traits, options{}, start)
		require.NoError(t, err)
		return o
	}
	for name, c := range map[string]struct {
		stored, next metav1.ObjectMeta
		refusal      metav1.StatusReason
		finished     bool
	}{
		"live":                    {stored: live},
		"the last finalizer":      {stored: deleted(job), finished: true},
		"grace is left":           {stored: deleted(running)},
		"a finalizer is left":     {stored: deleted(job), next: live},
		"another UID":             {stored: live, next: metav1.ObjectMeta{UID: "other"}, refusal: metav1.StatusReasonConflict},
		"an old version":          {stored: live, next: metav1.ObjectMeta{ResourceVersion: "6"}, refusal: metav1.StatusReasonConflict},
		"deletion by update":      {stored: live, next: deleted(running), refusal: metav1.StatusReasonInvalid},
		"a late finalizer":        {stored: deleted(running), next: metav1.ObjectMeta{Finalizers: []string{orphan}}, refusal: metav1.StatusReasonInvalid},
		"both policies":           {stored: live, next: metav1.ObjectMeta{Finalizers: []string{orphan, foreground}}, refusal: metav1.StatusReasonInvalid},
		"a reference with no UID": {stored: live, next: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "a"}}}, refusal: metav1.StatusReasonInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			err := apiserver.Update(configMap, &c.stored, &c.next)
			require.Equal(t, c.refusal, apierrors.ReasonForError(err))
			if err == nil {
				assert.Equal(t, c.stored.UID, c.next.UID)
				assert.Equal(t, c.stored.DeletionTimestamp, c.next.DeletionTimestamp)
				assert.Equal(t, c.finished, apiserver.Finished(&c.next))
			}
		})
	}
}
