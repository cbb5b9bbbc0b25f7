package bench

import (
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
	"github.com/cascadegc/cascadegc/internal/render"
	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

// BenchmarkWhyWaiting explains objects that each wait for the next. Ten times as many should leave ns/object as it is.
func BenchmarkWhyWaiting(b *testing.B) {
	for _, shape := range []string{"chain", "cycle", "blocked-cycle"} {
		for _, size := range []int{2_000, 20_000} {
			b.Run(fmt.Sprintf("shape=%s/objects=%d", shape, size), func(b *testing.B) {
				inv := waiting(size, shape != "chain", shape != "cycle")
				for b.Loop() {
					report := why.Stuck(b.Context(), inv, why.Options{})
					require.Len(b, report.Causes, 1)
					require.NoError(b, render.Text{Out: io.Discard}.Why(report))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/object")
			})
		}
	}
}

// waiting is a line of foreground deletions. It may close into a cycle, and a finalizer may hold its end.
func waiting(size int, cycle, held bool) *inventory.Inventory {
	kind := schema.GroupKind{Kind: "ConfigMap"}
	objects := make([]graph.Object, size, size+1)
	member := func(name, finalizer string, owner int) graph.Object {
		o := graph.Object{
			Identity:   graph.Identity{Kind: kind, Namespace: "bench", Name: name, UID: types.UID(name)},
			Finalizers: []string{finalizer}, Deadline: time.Unix(1, 0),
		}
		if owner >= 0 || cycle {
			name := fmt.Sprint((owner + size) % size)
			o.Owners = []graph.Reference{{Kind: kind, Name: name, UID: types.UID(name), Blocking: true}}
		}
		return o
	}
	for i := range objects {
		objects[i] = member(fmt.Sprint(i), graph.FinalizerForeground, i-1)
	}
	if held {
		objects = append(objects, member("end", "example.com/hold", size-1))
	}
	return inventorytest.Of(slices.Values(objects))
}

var (
	programs   = flag.String("programs", "", "builds of gc for BenchmarkWhyInACluster, by their absolute paths, with commas")
	crowd      = flag.Int("crowd", 50_000, "the objects of BenchmarkWhyInACluster")
	namespaces = flag.Int("namespaces", 10, "the namespaces that those are spread over")
)

// BenchmarkWhyInACluster times gc why on one object, on a real API server. A fifth of the other objects are Pods.
func BenchmarkWhyInACluster(b *testing.B) {
	if *programs == "" {
		b.Skip("name the builds to compare with -programs, and set KUBEBUILDER_ASSETS")
	}
	plane, err := controlplane.Start()
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, plane.Stop()) })
	client := kubernetes.NewForConfigOrDie(plane.Config)
	addCrowd(b, client)
	addStuck(b, client)
	for _, target := range []string{"configmap/held", "pvc/data", "pv/disk", "configmap/object-1"} {
		for i, program := range strings.Split(*programs, ",") {
			b.Run(fmt.Sprintf("target=%s/program=%d", strings.ReplaceAll(target, "/", ":"), i), func(b *testing.B) {
				for b.Loop() {
					cmd := exec.CommandContext(b.Context(), program, "why", target, "-n", "bench-0", "--kubeconfig", plane.Kubeconfig)
					cmd.Env = []string{"HOME=" + b.TempDir()}
					output, err := cmd.CombinedOutput()
					require.NoError(b, err, "%s", output)
					require.Contains(b, string(output), "Cause: ")
				}
			})
		}
	}
}

func podMounting(name, pvc string) *corev1.Pod {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pvc}}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		NodeName: "node", Containers: []corev1.Container{{Name: "c", Image: "none"}},
		Volumes: []corev1.Volume{{Name: "v", VolumeSource: source}},
	}}
}

func addCrowd(b *testing.B, client kubernetes.Interface) {
	ctx, core := b.Context(), client.CoreV1()
	var creates errgroup.Group
	creates.SetLimit(32)
	for n := range *namespaces {
		namespace := fmt.Sprint("bench-", n)
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
		require.NoError(b, err)
		for i := range *crowd / *namespaces {
			creates.Go(func() (err error) {
				meta := metav1.ObjectMeta{Name: fmt.Sprint("object-", i)}
				if i%5 == 0 {
					_, err = core.Pods(namespace).Create(ctx, podMounting(meta.Name, meta.Name), metav1.CreateOptions{})
				} else {
					_, err = core.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
				}
				return err
			})
		}
	}
	require.NoError(b, creates.Wait())
}

// addStuck deletes a ConfigMap with a finalizer, a PVC that a Pod mounts, and that PVC's volume.
func addStuck(b *testing.B, client kubernetes.Interface) {
	const namespace = "bench-0"
	ctx, core, create := b.Context(), client.CoreV1(), metav1.CreateOptions{}
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	_, err := core.ConfigMaps(namespace).Create(ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "held", Finalizers: []string{"example.com/hold"}}}, create)
	require.NoError(b, err)
	_, err = core.PersistentVolumeClaims(namespace).Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: "disk", AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
		},
	}, create)
	require.NoError(b, err)
	_, err = core.PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "disk"},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: namespace, Name: "data"},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "d", VolumeHandle: "h"}},
		},
	}, create)
	require.NoError(b, err)
	_, err = core.Pods(namespace).Create(ctx, podMounting("user", "data"), create)
	require.NoError(b, err)
	require.NoError(b, core.ConfigMaps(namespace).Delete(ctx, "held", metav1.DeleteOptions{}))
	require.NoError(b, core.PersistentVolumeClaims(namespace).Delete(ctx, "data", metav1.DeleteOptions{}))
	require.NoError(b, core.PersistentVolumes().Delete(ctx, "disk", metav1.DeleteOptions{}))
}
