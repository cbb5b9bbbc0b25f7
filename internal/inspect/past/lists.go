package past

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// The limits on the lists that stand in for a watch, for each kind.
const (
	samples     = 4  // moments that are looked at even if nothing seems to have changed
	namedSample = 64 // the same, when one name is looked for
	mostLists   = 256
	mostObjects = 20_000
)

// compareLists finds the changes between two versions by listing at versions between them. It halves
// each stretch in which something changed, until the change has its exact version or the limits are
// reached. Then the change counts as made at the stretch's end. An object that came and went
// between two neighbouring lists is missed.
func (h *history) compareLists(ctx context.Context, from, to deleted.Version) error {
	moments, err := h.sample(ctx, from, to)
	if err != nil {
		return err
	}
	versions := slices.Sorted(maps.Keys(moments))
	for i, after := range versions[1:] {
		before := versions[i]
		differing := changed(moments[before], moments[after])
		was, err := h.wholeAt(ctx, before, keys(differing))
		if err != nil {
			return err
		}
		for _, state := range was {
			h.tracker.Saw(state, deleted.ParseVersion(state.GetResourceVersion()))
			if _, exists := moments[after][state.GetUID()]; exists {
				h.tracker.Saw(withMetadata(state, moments[after], state.GetUID()), differing[state.GetUID()])
			} else {
				h.tracker.Went(state, after)
			}
		}
	}
	return nil
}

// withMetadata is the state with the owners and the marks of deletion that it has at another moment.
func withMetadata(state *unstructured.Unstructured, other moment, uid types.UID) *unstructured.Unstructured {
	state = state.DeepCopy()
	state.SetOwnerReferences(other[uid].OwnerReferences)
	state.SetAnnotations(other[uid].Annotations)
	state.SetFinalizers(other[uid].Finalizers)
	state.SetDeletionTimestamp(other[uid].DeletionTimestamp)
	state.SetDeletionGracePeriodSeconds(other[uid].DeletionGracePeriodSeconds)
	return state
}

func (h *history) sample(ctx context.Context, from, to deleted.Version) (map[deleted.Version]moment, error) {
	moments := map[deleted.Version]moment{}
	objects := 0
	list := func(version deleted.Version) (err error) {
		if moments[version] == nil {
			moments[version], _, err = h.metadataAt(ctx, version)
			objects += len(moments[version])
		}
		return err
	}
	if err := list(from); err != nil {
		return nil, err
	}
	if err := list(to); err != nil {
		return nil, err
	}
	widest := (to - from) / samples
	switch {
	case h.selector != "":
		widest = (to - from) / namedSample
	case h.since != 0: // only what existed then is asked for
		widest = to - from
	}
	type stretch struct{ from, to deleted.Version }
	for queue := []stretch{{from, to}}; len(queue) > 0 && len(moments) < mostLists && objects < mostObjects; queue = queue[1:] {
		s := queue[0]
		if s.to-s.from < 2 || s.to-s.from <= widest && len(changed(moments[s.from], moments[s.to])) == 0 {
			continue
		}
		middle := s.from + (s.to-s.from)/2
		if err := list(middle); err != nil {
			return nil, err
		}
		queue = append(queue, stretch{s.from, middle}, stretch{middle, s.to})
	}
	return moments, nil
}
