package differential_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/crfake"
	"github.com/cascadegc/cascadegc/internal/test/crapply"
)

// An operator sends random requests about a chain of three ConfigMaps. Two with the same seed send the same.
type operator struct {
	client    client.Client
	namespace string
	random    *rand.Rand
	uids      [3]types.UID // of the last that it created under each name
}

func (op *operator) step(ctx context.Context) (what string, _ error) {
	i := op.random.IntN(len(op.uids))
	o := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: op.namespace, Name: fmt.Sprint("n", i)}}
	manager := fmt.Sprint("example.com/", op.random.IntN(2)) // and the name of its finalizer
	holds := op.random.IntN(2) == 0
	policy := []metav1.DeletionPropagation{"Background", "Foreground", "Orphan"}[op.random.IntN(3)]

	switch op.random.IntN(9) {
	case 0, 1, 2:
		o.UID = op.uids[i] // as a test that uses its object again
		if holds {
			o.Finalizers = []string{manager}
		}
		if i > 0 && op.uids[i-1] != "" {
			o.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: fmt.Sprint("n", i-1), UID: op.uids[i-1], BlockOwnerDeletion: ptr.To(true)}}
		}
		err := op.client.Create(ctx, o)
		op.uids[i] = o.UID
		return fmt.Sprint("create ", o.Name, o.Finalizers), err
	case 3, 4:
		return fmt.Sprint("delete ", o.Name, " ", policy), op.client.Delete(ctx, o, client.PropagationPolicy(policy))
	case 5, 6:
		if !crapply.Offered(op.client) {
			break
		}
		configuration := applycorev1.ConfigMap(o.Name, o.Namespace)
		if holds {
			configuration.WithFinalizers(manager)
		}
		return fmt.Sprint("apply ", o.Name, configuration.Finalizers, " as ", manager), crapply.Apply(ctx, op.client, configuration, client.FieldOwner(manager))
	}
	what = fmt.Sprint("remove ", manager, " from ", o.Name)
	if err := op.client.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return what, err
	}
	patch := client.MergeFrom(o.DeepCopy())
	o.Finalizers = slices.DeleteFunc(o.Finalizers, func(f string) bool { return f == manager })
	if op.random.IntN(2) == 0 {
		return what + " by patch", op.client.Patch(ctx, o, patch)
	}
	return what + " by update", op.client.Update(ctx, o)
}

func (op *operator) state(t *testing.T) string {
	var list corev1.ConfigMapList
	require.NoError(t, op.client.List(t.Context(), &list, client.InNamespace(op.namespace)))
	var text strings.Builder
	for _, o := range list.Items {
		slices.Sort(o.Finalizers)
		fmt.Fprintln(&text, o.Name, "terminating:", o.DeletionTimestamp != nil, "owners:", len(o.OwnerReferences), o.Finalizers)
	}
	return text.String()
}

// The operators advance together, so that they share the server's waits.
func TestRequestsEndAlikeOnTheServerAndOnControllerRuntimesFake(t *testing.T) {
	const seeds, steps = 24, 25
	live := liveClient(t)
	server, faked := gctest.Start(t, world.Plane.Config, quiet, gctest.WithTimeout(world.Patience)), crfake.Build(t, fake.NewClientBuilder())

	var pairs [seeds][2]*operator
	var histories [seeds][]string
	for seed := range uint64(seeds) {
		namespace := world.New(t).Namespace
		for i, c := range []client.Client{live, faked} {
			pairs[seed][i] = &operator{client: c, namespace: namespace, random: rand.New(rand.NewPCG(seed, 2))}
		}
	}
	for range steps {
		for seed, pair := range pairs {
			what, want := pair[0].step(t.Context())
			_, got := pair[1].step(t.Context())
			histories[seed] = append(histories[seed], what)
			require.True(t, (want == nil) == (got == nil) && apierrors.ReasonForError(want) == apierrors.ReasonForError(got),
				"on seed %d after %q, the server answers %v and the fake %v", seed, histories[seed], want, got)
		}
		server.Settle()
		for seed, pair := range pairs {
			require.Equal(t, pair[0].state(t), pair[1].state(t), "on seed %d after %q", seed, histories[seed])
		}
	}
}
