package collector_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestABusyObjectDoesNotHoldItsNamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace := r.Make(memcluster.Namespace, "shop")
		busy := r.Make(gadget, "busy")
		r.start()
		beats := 0
		r.onDelete(func(memtest.Request) error {
			beats++
			r.Annotate(busy, "beat", fmt.Sprint(beats))
			return nil
		})
		r.Remove(namespace, background)
		pass(time.Minute)
		assert.Empty(t, r.Left(busy, namespace))
	})
}

func TestWhatAProtectedObjectOwnsOutlastsItsNamespace(t *testing.T) {
	for name, hide := range map[string]func(*rig){
		"seen":                     func(*rig) {},
		"behind a lagging watch":   func(r *rig) { r.Lag(widget) },
		"in a kind that is broken": func(r *rig) { r.Break(widget, errWebhook) },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				namespace := r.Make(memcluster.Namespace, "shop")
				top := r.Make(widget, "top")
				data := r.Make(gadget, "data", top)
				all := []graph.Object{namespace, top, data, r.Make(gadget, "below", data), r.Make(gadget, "other")}
				r.start()
				hide(r)
				r.Annotate(top, annotations.Protect, "true")
				r.Remove(namespace, background)
				pass(time.Hour)
				require.Equal(t, []string{"shop", "top", "data", "below"}, r.Left(all...))

				r.Intercept(nil)
				r.Annotate(top, annotations.Protect, "false")
				r.Expire(widget.GroupKind())
				r.start()
				pass(time.Minute)
				assert.Empty(t, r.Left(all...))
			})
		})
	}
}

func TestANamespaceWaitsForAnotherServersAdmission(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace := r.Make(memcluster.Namespace, "shop")
		r.start()
		r.Remove(namespace, background)
		pass(4900 * time.Millisecond)
		require.NotEmpty(t, r.Left(namespace))
		require.NoError(t, r.settle())
		assert.Empty(t, r.Left(namespace))
	})
}

func TestAnotherControllersConditionsAreNotOverwritten(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace, held := r.Make(memcluster.Namespace, "shop"), r.Make(gadget, "held")
		r.SetFinalizers(held, hold)
		r.start()
		r.Remove(namespace, background)
		pass(time.Minute)
		stock := r.Client("stock")
		theirs, err := stock.Namespace(t.Context(), "shop")
		require.NoError(t, err)
		require.NotEmpty(t, theirs.Status.Conditions)
		theirs.Status.Conditions[0].Message = "in other words"
		theirs, err = stock.UpdateNamespace(t.Context(), theirs, kube.NamespaceStatus)
		require.NoError(t, err)
		pass(time.Hour)
		assert.Equal(t, theirs.ResourceVersion, r.now(namespace).Version)
	})
}

func TestASuspendedTreeOutlastsItsNamespaceThoughItsWatchLags(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace, root := r.Make(memcluster.Namespace, "shop"), r.Make(widget, "root")
		r.start()
		r.Lag(gadget)
		child := r.Make(gadget, "child", root)
		all := []graph.Object{root, child, r.Make(gadget, "below", child), r.Make(gadget, "other")}
		r.suspend(annotations.ClusterRecords, annotations.Suspension{Roots: []types.UID{root.UID}})
		r.Remove(namespace, background)
		pass(time.Hour)
		assert.Equal(t, []string{"root", "child", "below"}, r.Left(all...))
	})
}

func TestAStuckNamespaceIsNotReadAgainUntilSomethingChanges(t *testing.T) {
	for name, stick := range map[string]func(*rig, graph.Object) (free func()){
		"a finalizer": func(r *rig, o graph.Object) func() {
			r.SetFinalizers(o, hold)
			return func() { r.SetFinalizers(o) }
		},
		"protection": func(r *rig, o graph.Object) func() {
			r.Annotate(o, annotations.Protect, "true")
			return func() { r.Annotate(o, annotations.Protect, "false") }
		},
	} {
		withRig(t, func(t *testing.T, r *rig) {
			namespace, content := r.Make(memcluster.Namespace, "shop"), r.Make(gadget, "content")
			free := stick(r, content)
			r.start()
			r.Remove(namespace, background)
			pass(time.Minute)
			lists := len(r.Requests("list", gadget))
			pass(time.Hour)
			require.Equal(t, lists, len(r.Requests("list", gadget)), name)

			free()
			pass(2 * time.Second)
			assert.Empty(t, r.Left(namespace), name)
		})
	}
}
