package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

// A fencing is a folder of deploy/, and whether some other namespace is suspended.
type fencing struct {
	folder    string
	suspended bool
}

func (f fencing) String() string {
	if f.suspended {
		return "`" + f.folder + "`, one suspension"
	}
	return "`" + f.folder + "`"
}

// A write is one kind of request by a client that the fence does not refuse.
type write struct {
	name    string
	request func(api rest.Interface, name string) *rest.Request
}

// writes are an object's life, in order.
var writes = []write{
	creating("ConfigMap", "configmaps", func(meta metav1.ObjectMeta) runtime.Object {
		return &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"key": strings.Repeat("value", 200)}}
	}),
	patching("ConfigMap patch", "configmaps", `{"data": {"more": "data"}}`),
	deleting("ConfigMap", "configmaps"),
	creating("Pod", "pods", func(meta metav1.ObjectMeta) runtime.Object {
		container := corev1.Container{
			Name: "app", Image: "app", Args: []string{"serve"},
			Env: []corev1.EnvVar{{Name: "MODE", Value: "fast"}}, Ports: []corev1.ContainerPort{{ContainerPort: 80}},
		}
		return &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
	}),
	patching("Pod patch", "pods", `{"metadata": {"labels": {"more": "labels"}}}`),
	patching("Pod status", "pods", `{"status": {"phase": "Running"}}`, "status"),
	deleting("Pod", "pods"),
}

func creating(kind, resource string, object func(metav1.ObjectMeta) runtime.Object) write {
	return write{kind + " create", func(api rest.Interface, name string) *rest.Request {
		return api.Post().Resource(resource).Body(object(metav1.ObjectMeta{Name: name}))
	}}
}

func patching(title, resource, patch string, subresource ...string) write {
	return write{title, func(api rest.Interface, name string) *rest.Request {
		return api.Patch(types.MergePatchType).Resource(resource).Name(name).SubResource(subresource...).Body([]byte(patch))
	}}
}

func deleting(kind, resource string) write {
	return write{kind + " delete", func(api rest.Interface, name string) *rest.Request {
		return api.Delete().Resource(resource).Name(name)
	}}
}

// cost is the seconds of one round's writes of one kind.
type cost struct{ wall, cpu float64 }

// measureFence compares two servers, of which one is fenced. They take each write in turn, so
// that other load on the machine falls on both. They then swap, so that neither has an advantage.
func (l *lab) measureFence(ctx context.Context) (table string, err error) {
	twin, err := newLab(ctx, l.settings)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, twin.close()) }()
	if _, err := l.compare(ctx, twin); err != nil { // warms both up
		return "", err
	}

	table = "| Write | Without, µs |"
	rows := make([]string, len(writes)+1)
	fencings := []fencing{{"fence", false}, {"overlays/managed", false}, {"overlays/managed", true}}
	for i, f := range fencings {
		var rounds [][][2]cost // by round, by write, with the fence and without
		for _, pair := range [][2]*lab{{l, twin}, {twin, l}} {
			err := pair[0].withFence(ctx, f, func() error {
				for range l.repeats {
					round, err := pair[0].compare(ctx, pair[1])
					if err != nil {
						return err
					}
					rounds = append(rounds, append(round, total(round)))
				}
				return nil
			})
			if err != nil {
				return "", fmt.Errorf("%s: %w", f, err)
			}
		}
		table += fmt.Sprintf(" %s: time | CPU |", f)
		for row := range rows {
			var all [][2]cost
			var ratios []float64
			for _, round := range rounds {
				all = append(all, round[row])
				ratios = append(ratios, 100*(round[row][0].wall/round[row][1].wall-1))
			}
			sum, name, count := total(all), "All", len(writes)
			if row < len(writes) {
				name, count = writes[row].name, 1
			}
			if i == 0 {
				rows[row] = fmt.Sprintf("| %s | %.0f |", name, 1e6*sum[1].wall/float64(count*len(rounds)*l.objects))
			}
			rows[row] += fmt.Sprintf(" %+.1f%% (%+.0f to %+.0f) | %+.1f%% |",
				100*(sum[0].wall/sum[1].wall-1), slices.Min(ratios), slices.Max(ratios), 100*(sum[0].cpu/sum[1].cpu-1))
		}
	}
	return table + "\n|---|--:|" + strings.Repeat("--:|--:|", len(fencings)) + "\n" + strings.Join(rows, "\n") + "\n", nil
}

func total(pairs [][2]cost) (sum [2]cost) {
	for _, pair := range pairs {
		for side, c := range pair {
			sum[side].wall += c.wall
			sum[side].cpu += c.cpu
		}
	}
	return sum
}

// compare is one round. It gives the cost of each write on this server, and on the other.
func (l *lab) compare(ctx context.Context, other *lab) (round [][2]cost, _ error) {
	labs := [2]*lab{l, other}
	for _, w := range writes {
		var costs [2]cost
		addCPU := func(sign float64) error {
			for side, l := range labs {
				seconds, err := l.serverCPU(ctx)
				if err != nil {
					return err
				}
				costs[side].cpu += sign * seconds
			}
			return nil
		}
		if err := addCPU(-1); err != nil {
			return nil, err
		}
		for i := range 2 * l.objects {
			side := (i + i/2) % 2 // each goes first as often as the other
			request := w.request(labs[side].typed.CoreV1().RESTClient(), fmt.Sprint("object-", i/2))
			began := time.Now()
			if err := request.Namespace(metav1.NamespaceDefault).Do(ctx).Error(); err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			costs[side].wall += time.Since(began).Seconds()
		}
		if err := addCPU(1); err != nil {
			return nil, err
		}
		round = append(round, costs)
	}
	return round, nil
}

func (l *lab) serverCPU(ctx context.Context) (seconds float64, _ error) {
	metrics, err := l.typed.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	_, after, _ := strings.Cut(string(metrics), "\nprocess_cpu_seconds_total ")
	value, _, _ := strings.Cut(after, "\n")
	return strconv.ParseFloat(value, 64)
}

// withFence calls measure while stock is fenced, and then removes the policies.
func (l *lab) withFence(ctx context.Context, f fencing, measure func() error) error {
	commands := [][]string{{"apply", "-k", "deploy/anchor"}, {"apply", "-k", "deploy/" + f.folder}}
	if f.folder != "fence" { // there is no kubelet
		commands = append(commands, []string{"patch", "deployment/cascadegc", "-n", "cascadegc-system", "--subresource=status",
			"--type=merge", "-p", `{"status": {"replicas": 2, "readyReplicas": 2, "availableReplicas": 2}}`})
	}
	for _, args := range commands {
		if err := l.kubectl(ctx, args...); err != nil {
			return err
		}
	}
	if f.suspended {
		meta, err := annotations.Suspension{Namespace: "elsewhere"}.Record(annotations.ClusterRecords, "elsewhere")
		if err == nil {
			record := &coordinationv1.Lease{ObjectMeta: meta}
			_, err = l.typed.CoordinationV1().Leases(meta.Namespace).Create(ctx, record, metav1.CreateOptions{})
		}
		if err != nil {
			return err
		}
	}
	if err := l.awaitFence(ctx, true); err != nil {
		return err
	}
	if err := measure(); err != nil {
		return err
	}
	return errors.Join(
		l.kubectl(ctx, "delete", "leases", "-A", "-l", annotations.SuspensionKey),
		l.kubectl(ctx, "delete", "validatingadmissionpolicybindings", "-l", "app.kubernetes.io/name=cascadegc"),
		l.awaitFence(ctx, false))
}

func (l *lab) awaitFence(ctx context.Context, up bool) error {
	config := rest.CopyConfig(l.plane.Config)
	config.Impersonate.UserName = "system:serviceaccount:kube-system:generic-garbage-collector"
	stock, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := stock.CoreV1().Services(metav1.NamespaceDefault).Delete(ctx, "kubernetes", dryRun)
		return !up && err == nil || up && err != nil && strings.Contains(err.Error(), "cascadegc-fence"), nil
	})
	if err != nil {
		return fmt.Errorf("wait for the fence: %w", err)
	}
	return nil
}

func (l *lab) kubectl(ctx context.Context, args ...string) error {
	program, err := controlplane.Program("kubectl")
	if err != nil {
		return err
	}
	cache := filepath.Join(filepath.Dir(l.plane.Kubeconfig), "cache")
	connection := []string{"--kubeconfig", l.plane.Kubeconfig, "--cache-dir", cache}
	out, err := exec.CommandContext(ctx, program, append(connection, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return nil
}

// show prints a table of docs/managed.md.
func (l *lab) show(table string, err error) error {
	if err != nil {
		return err
	}
	method, err := l.method()
	if err == nil {
		fmt.Println(table + "\n" + method)
	}
	return err
}
