// Package presence tells a cluster that a collector leads there, for gc status, and
// keeps a canary that shows whether the stock collector writes. Collection rests on neither.
package presence

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	lookEvery = time.Second // at the graph, which costs no request
	// withdrawTimeout is short because a standby waits for it.
	withdrawTimeout = 500 * time.Millisecond
)

// Source is the part of a [collector.Collector] that is published.
type Source interface {
	Ready() <-chan struct{}
	Status() collector.Status
	View(func(*graph.Graph))
}

// Options says what to publish, and where.
type Options struct {
	Client kube.Client
	Source Source
	Log    *slog.Logger
	// LeadsUntil, if set, is the time from which nothing may be sent.
	LeadsUntil func() time.Time
	// Self is the part of the record that never changes.
	Self annotations.Collector
	// User, if set, asks the server who the collector is.
	User func(context.Context) string
	// Name begins the names of the Leases.
	Name string
}

// Publisher is safe for concurrent use. Make it with New.
type Publisher struct {
	options Options
	gate    *gate.Gate

	mu    sync.Mutex
	found annotations.Canary
}

// New prepares a publisher. It sends nothing.
func New(options Options) *Publisher {
	return &Publisher{options: options, gate: gate.New(gate.Options{Client: options.Client, LeadsUntil: options.LeadsUntil})}
}

// Found is the gravest of what the canaries show, with the fence that is installed now.
func (p *Publisher) Found() annotations.Canary {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.found
}

func (p *Publisher) setFound(found annotations.Canary) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.found = found
}

// Run publishes until ctx ends, and then removes what it made. Call it for each term as the leader.
func (p *Publisher) Run(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-p.options.Source.Ready():
	}
	self := p.options.Self
	if p.options.User != nil {
		self.User = p.options.User(ctx)
	}
	posts := p.posts()
	for ctx.Err() == nil {
		p.tend(ctx, posts, self)
		kube.Sleep(ctx, lookEvery)
	}

	p.setFound(annotations.Canary{})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	var withdrawing wait.Group
	for _, post := range posts {
		withdrawing.Start(func() { post.withdraw(ctx) })
	}
	withdrawing.Wait()
}

// posts has one for each namespace in scope, since its tenants may read no other, and a fence may cover only some.
// A whole-cluster collector has its record, and then its notice.
func (p *Publisher) posts() (posts []*post) {
	name := p.options.Name + "-status"
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(p.options.Self.Namespaces))) {
		posts = append(posts, &post{Publisher: p, namespace: namespace, name: name})
	}
	if len(posts) > 0 {
		return posts
	}
	return []*post{
		{Publisher: p, namespace: annotations.ClusterRecords, name: name},
		{Publisher: p, namespace: annotations.NoticeNamespace, name: annotations.NoticeName, public: true},
	}
}

func (p *Publisher) tend(ctx context.Context, posts []*post, self annotations.Collector) {
	const mostUnreadable, longestError = 20, 200
	for i, broken := range p.options.Source.Status().Broken {
		if i >= mostUnreadable {
			self.MoreUnreadable++
			continue
		}
		text := broken.Err.Error()
		self.Unreadable = append(self.Unreadable, annotations.Unreadable{
			Resource: broken.Resource, Error: text[:min(len(text), longestError)],
		})
	}
	var fence fence
	var holds []annotations.PublicHold
	p.options.Source.View(func(g *graph.Graph) { fence, holds = fenceIn(g), holdsIn(g, time.Now()) })

	var gravest annotations.Canary
	for _, post := range posts {
		if post.public {
			self.Canary = gravest
			post.attempt(ctx, func() error { return post.publish(ctx, noticeOf(self, holds)) })
			continue
		}
		post.tend(ctx, self, fence)
		if found := post.canary.found; found.Stock == annotations.Writing {
			gravest = found
		} else {
			gravest = cmp.Or(gravest, found)
		}
	}
	gravest.Fence = fence.scope
	p.setFound(gravest)
}

// send takes a write about the collector's own work through the gate, which holds it only for a lost lead.
func (p *Publisher) send(ctx context.Context, lease graph.Object, request gate.Request) (graph.Object, error) {
	ticket, err := p.gate.Admit(gate.Write{Object: lease, Resource: kube.Leases, Request: request})
	if err != nil {
		return graph.Object{}, err
	}
	reply, err := ticket.Send(ctx)
	if reply.Object == nil {
		return graph.Object{}, err
	}
	return *reply.Object, err
}
