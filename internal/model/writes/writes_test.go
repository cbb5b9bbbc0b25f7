package writes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

func TestAWriteTakesOnlyWhatItsActionNames(t *testing.T) {
	step := propagation.Step{Policy: metav1.DeletePropagationOrphan, Grace: ptr.To(int64(3)), References: []int{1}, Finalizer: "a"}
	for action, want := range map[propagation.Action]writes.Write{
		propagation.Delete:          {Delete: &metav1.DeleteOptions{PropagationPolicy: &step.Policy, GracePeriodSeconds: step.Grace}},
		propagation.Shorten:         {Delete: &metav1.DeleteOptions{GracePeriodSeconds: step.Grace}},
		propagation.DropReferences:  {References: []int{1}},
		propagation.RemoveFinalizer: {Finalizer: "a"},
	} {
		step.Action = action
		write, err := writes.For(step)
		require.NoError(t, err)
		assert.Equal(t, want, write, action.String())
	}
}

func TestAnUnknownActionIsAnError(t *testing.T) {
	for _, action := range []propagation.Action{propagation.None, propagation.AwaitBarrier, propagation.ReleaseCycle, 200} {
		write, err := writes.For(propagation.Step{Action: action})
		assert.Zero(t, write)
		assert.ErrorContains(t, err, "no request carries out")
	}
}

func TestPatchedRemovesOnlyWhatIsNamed(t *testing.T) {
	references, finalizers := writes.Patched(writes.Write{References: []int{0, 2}}, []int{10, 11, 12}, []string{"a"})
	assert.Equal(t, []int{11}, references)
	assert.Equal(t, []string{"a"}, finalizers)

	references, finalizers = writes.Patched(writes.Write{Finalizer: "a"}, []int{10}, []string{"a", "b", "a"})
	assert.Equal(t, []int{10}, references)
	assert.Equal(t, []string{"b"}, finalizers)
}
