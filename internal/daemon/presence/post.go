package presence

import (
	"context"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	shortestGap  = 2 * time.Second // between two writes of a record, however often its facts change
	longestRetry = time.Minute
)

// A post is the record and the canary in one namespace, or the notice.
type post struct {
	*Publisher
	namespace, name string
	public          bool

	record    graph.Object // zero until it is written
	published annotations.Collector
	writtenAt time.Time
	retryAt   time.Time
	failedFor time.Duration
	canary    canary
}

func (p *post) tend(ctx context.Context, self annotations.Collector, fence fence) {
	p.judgeCanary(fence)
	self.Canary = p.canary.found
	p.attempt(ctx, func() error {
		if err := p.publish(ctx, self); err != nil {
			return err
		}
		return p.setCanary(ctx)
	})
}

// attempt writes, unless the pause after a failure is still running.
func (p *post) attempt(ctx context.Context, write func() error) {
	if time.Now().Before(p.retryAt) {
		return
	}
	err := write()
	if err == nil || ctx.Err() != nil {
		p.failedFor = 0
		return
	}
	// The pause doubles: a denial may be for good, or only last until the rest of an install has been applied.
	p.failedFor = min(max(2*p.failedFor, shortestGap), longestRetry)
	p.retryAt = time.Now().Add(p.failedFor)
	p.options.Log.Debug("cannot publish its status", "namespace", p.namespace, "reason", apierrors.ReasonForError(err))
}

func (p *post) publish(ctx context.Context, self annotations.Collector) error {
	age := time.Since(p.writtenAt)
	if age < shortestGap || age < annotations.RecordRenewal && reflect.DeepEqual(self, p.published) {
		return nil
	}
	renewed := self
	renewed.Renewed = time.Now().UTC().Truncate(time.Second)
	meta, err := renewed.Record(p.namespace, p.name)
	if err != nil {
		return err
	}
	renew := func(lease graph.Object) (graph.Object, error) {
		patch := kube.Annotate(lease, annotations.CollectorKey, meta.Annotations[annotations.CollectorKey])
		return p.send(ctx, lease, gate.PatchRecord(patch))
	}

	var written graph.Object
	if p.record.UID != "" {
		written, err = renew(p.record)
	}
	if p.record.UID == "" || apierrors.IsNotFound(err) || kube.Stale(err) {
		written, err = p.send(ctx, graph.Object{}, gate.CreateRecord{ObjectMeta: meta})
	}
	if apierrors.IsAlreadyExists(err) { // an earlier leader crashed
		written, err = p.options.Client.Get(ctx, kube.Leases, meta.Namespace, meta.Name)
		if err == nil {
			written, err = renew(written)
		}
	}
	if err != nil {
		return err
	}
	p.record, p.published, p.writtenAt = written, self, time.Now()
	return nil
}

// withdraw leaves a record that another process has written since. What it fails to remove runs out.
func (p *post) withdraw(ctx context.Context) {
	if p.canary.lease.UID != "" {
		_, _ = p.send(ctx, p.canary.lease, gate.DeleteRecord{AnyVersion: true})
	}
	if p.record.UID != "" {
		_, _ = p.send(ctx, p.record, gate.DeleteRecord{})
	}
}
