package undo_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

var (
	forests  = flag.Uint64("forests", 9, "how many random forests to delete and bring back")
	policies = []metav1.DeletionPropagation{background, foreground, orphan}
	// A finalizer on a living object chooses the policy with which it is collected.
	ownPolicies = []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
)

func TestARandomForestComesBackTheSame(t *testing.T) {
	t.Parallel()
	for seed := range *forests {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, c := collected(t)
			random := rand.New(rand.NewPCG(seed, 0))
			forest := s.plant(random)
			root, policy := forest[random.IntN(3)], policies[random.IntN(len(policies))]
			s.Delete(forest[len(forest)-1], background) // on purpose, so it must stay gone
			c.AwaitSettled()
			before := s.picture(world.ConfigMap, world.Secret)

			s.Delete(root, policy)
			s.AwaitGone(root)
			c.AwaitSettled()
			s.undo(root)
			c.AwaitSettled()
			assert.Equal(t, before, s.picture(world.ConfigMap, world.Secret), "%s was deleted with the policy %s", root, policy)
		})
	}
}

// plant makes trees with shared owners and cycles. The last object owns nothing.
func (s stage) plant(random *rand.Rand) (forest []world.Object) {
	refer := func(refs []metav1.OwnerReference, owner world.Object) []metav1.OwnerReference {
		if slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() }) {
			return refs
		}
		ref := []metav1.OwnerReference{owner.Ref(), owner.Blocking()}[random.IntN(2)]
		if len(refs) == 0 && random.IntN(2) == 0 {
			ref.Controller = ptr.To(true)
		}
		return append(refs, ref)
	}
	for i := range 12 + random.IntN(20) {
		meta := metav1.ObjectMeta{
			Name:   fmt.Sprint("object-", i),
			Labels: map[string]string{"drawn": fmt.Sprint(random.Int32())}, Annotations: map[string]string{"drawn": fmt.Sprint(random.Int32())},
		}
		for range min(i, []int{0, 1, 1, 1, 1, 1, 1, 2, 2, 3}[random.IntN(10)]) {
			meta.OwnerReferences = refer(meta.OwnerReferences, forest[random.IntN(i)])
		}
		if random.IntN(8) == 0 && i >= 3 {
			meta.Finalizers = []string{ownPolicies[random.IntN(2)]}
		}
		kind := with(world.ConfigMap, fmt.Sprintf(`"data": {"drawn": "%d"}`, random.Int32()))
		if random.IntN(3) == 0 {
			kind = with(world.Secret, fmt.Sprintf(`"stringData": {"drawn": "%d"}`, random.Int32()))
		}
		forest = append(forest, s.CreateWith(kind, meta))
	}
	for range random.IntN(4) { // an early object gets a later owner
		s.Edit(forest[random.IntN(4)], func(o *unstructured.Unstructured) {
			o.SetOwnerReferences(refer(o.GetOwnerReferences(), forest[4+random.IntN(len(forest)-5)]))
		})
	}
	return forest
}
