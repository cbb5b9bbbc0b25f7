package informers

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	pageSize = 1000
	// A bookmark takes a second or two to come. A kind is listed instead while that is quicker, up to this size.
	largestListed = 100_000
	slowestList   = 1500 * time.Millisecond
	// One more request costs the server about as much as this many more objects in a list.
	objectsPerRead = 250
)

// A readRequest is what some rounds of the barrier ask of a reflector.
type readRequest struct {
	pending bool
	within  []string // namespaces, sorted, or nil for all
	exact   bool     // objects that are gone must leave the graph too
}

func readOf(namespace string) readRequest {
	if namespace == "" {
		return readRequest{pending: true}
	}
	return readRequest{pending: true, within: []string{namespace}}
}

func (r *readRequest) add(other readRequest) {
	switch {
	case !other.pending:
	case !r.pending:
		*r = other
	case r.within == nil || other.within == nil:
		r.exact, r.within = r.exact || other.exact, nil
	default:
		r.within = slices.Concat(r.within, other.within) // a new slice, since reflectors share the old one
		slices.Sort(r.within)
		r.within = slices.Compact(r.within)
	}
}

// oneListServes reports whether a list of a whole kind costs less than one for each of some namespaces.
func oneListServes(namespaces, objects int) bool { return objects < (namespaces-1)*objectsPerRead }

// A listing is one consistent read on its way into the graph.
type listing struct {
	*reflector
	readRequest
	round   uint64
	epoch   int
	fresh   bool   // no watch is running, and the next one starts from this list
	before  string // the highest version that was known when it was sent
	pin     string // empty for a consistent read
	version string
	unseen  map[types.UID]bool // if exact: the nodes that it has yet to show
}

var errRestored = errors.New("the cluster was restored during the list")

// read serves the reflector's readRequest, and lists afresh if the watch is lost.
func (r *reflector) read(ctx context.Context) error {
	in, l := r.in, listing{reflector: r}
	var wanted bool
	in.locked(func() { wanted = r.lost || r.readRequest.pending })
	if !wanted {
		return nil
	}
	endTurn, err := in.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	in.locked(func() {
		// Without an order among versions, a list cannot be merged with a watch.
		r.lost = r.lost || r.readRequest.pending && !ordered(r.position)
		l.readRequest, l.fresh, r.readRequest = r.readRequest, r.lost, readRequest{}
		l.round, l.epoch = in.barrier.opened, in.epoch
	})
	if l.fresh {
		r.stopWatch()
		l.readRequest = readRequest{pending: true, exact: true}
	}
	in.locked(l.begin)
	err = l.run(ctx)
	in.locked(func() { err = l.end(err) })
	return err
}

// stopListing lets the rules ask about owners of this kind that the graph lacks.
func (r *reflector) stopListing() {
	if r.listing {
		r.listing = false
		r.in.publish(r.kind)
	}
}

func (l *listing) begin() {
	l.before, l.pin = l.highest, l.pinned()
	if l.exact {
		l.unseen = map[types.UID]bool{}
		for n := range l.in.graph.NodesOf(l.kind.GroupKind()) {
			if l.holds(n) {
				l.unseen[n.UID()] = true
			}
		}
	}
}

func (l *listing) run(ctx context.Context) error {
	if l.namespace != "" || l.within == nil || oneListServes(len(l.within), l.size) {
		return l.list(ctx, l.namespace)
	}
	for _, namespace := range l.within {
		if err := l.list(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) list(ctx context.Context, namespace string) error {
	options := kube.ListOptions{Namespace: namespace, Limit: pageSize}
	if !l.exact && l.large[namespace] {
		options.Limit = 1
	}
	began, objects := time.Now(), 0
	// Only later pages are retried, so that a broken kind costs a round one request.
	for list := l.firstPage; ; list = l.pageWithRetries {
		page, err := list(ctx, options)
		if err != nil {
			return err
		}
		l.in.locked(func() { err = l.merge(page) })
		if err != nil {
			return err
		}
		objects += len(page.Objects)
		if namespace == l.namespace {
			l.size = objects + page.Remaining
		}
		if options.Continue == "" && !l.exact && l.prefersBookmark(namespace, page) && l.catchUp(ctx, page.Version) {
			return nil
		}
		if page.Continue == "" {
			if !l.exact && objects > pageSize && time.Since(began) > slowestList {
				l.large[namespace] = true
			}
			return nil
		}
		options.Continue, options.Limit = page.Continue, kube.NextLimit(max(options.Limit, pageSize), page.Remaining)
	}
}

// prefersBookmark judges by a list's first page whether the rest is better left to the watch.
func (l *listing) prefersBookmark(namespace string, first kube.Page) bool {
	size, counted := len(first.Objects)+first.Remaining, first.Continue == "" || first.Remaining > 0
	var current bool
	l.in.locked(func() { current = atMost(first.Version, l.position) })
	switch {
	case counted && size <= pageSize:
		delete(l.large, namespace)
	case !counted || size > largestListed:
		l.large[namespace] = true
	}
	return first.Continue != "" && (current || l.large[namespace])
}

// page makes one request.
func (l *listing) page(ctx context.Context, options kube.ListOptions) (kube.Page, error) {
	if err := l.awaitToken(ctx); err != nil {
		return kube.Page{}, err
	}
	return l.send(ctx, options)
}

// awaitToken is no stall: only the time that the server has a request can be one.
func (l *listing) awaitToken(ctx context.Context) error {
	l.in.locked(func() { l.silentSince = time.Time{} })
	return l.in.awaitToken(ctx)
}

func (l *listing) send(ctx context.Context, options kube.ListOptions) (kube.Page, error) {
	in := l.in
	in.locked(func() { l.silentSince = time.Now() })
	stall := time.AfterFunc(silence, func() { in.locked(l.stopListing) })
	defer stall.Stop()
	return in.client.List(ctx, l.kind.Resource, options)
}

// firstPage asks again while the answer is older than what was seen. With kine, each server
// learns of the others' writes a second or so late. Only a restored etcd stays behind.
func (l *listing) firstPage(ctx context.Context, options kube.ListOptions) (kube.Page, error) {
	const firstPause, longestPause = 50 * time.Millisecond, 4 * time.Second // six seconds in all
	if l.pin != "" {
		if page, served, err := l.pinnedPage(ctx, options); served {
			return page, err
		}
		l.pin = ""
	}
	for pause := firstPause; ; pause *= 2 {
		page, err := l.page(ctx, options)
		// A restore takes the server down, and a busy cluster would soon pass the old version.
		if err != nil || pause > longestPause || l.sawOutage {
			return page, err
		}
		var behind bool
		l.in.locked(func() {
			behind = l.epoch == l.in.epoch && l.behind(page)
			if behind {
				l.silentSince = time.Time{}
				l.in.graph.DoubtProofs()
			}
		})
		if !behind {
			return page, nil
		}
		if !kube.Sleep(ctx, pause) {
			return kube.Page{}, ctx.Err()
		}
	}
}

func (l *listing) behind(page kube.Page) bool { return l.kind.trusted && older(page.Version, l.before) }

func (l *listing) pageWithRetries(ctx context.Context, options kube.ListOptions) (kube.Page, error) {
	return kube.Retry(ctx, kube.WhileFailing, func() (kube.Page, error) { return l.page(ctx, options) })
}

func (l *listing) merge(page kube.Page) error {
	in := l.in
	if l.epoch != in.epoch {
		return errRestored
	}
	if l.behind(page) {
		in.log.Warn("the cluster has gone back in time, so etcd was restored: reading everything again", "resource", l.name)
		in.startOver()
		return errRestored
	}
	l.version, l.silentSince = page.Version, time.Time{}
	l.saw(page.Version)
	if !l.exact { // a test that calls Sync is not made to wait
		in.barrier.spend(len(page.Objects))
	}
	for _, o := range page.Objects {
		delete(l.unseen, o.UID)
		if o.UID != "" && !l.kind.retired && l.admits(o) {
			in.graph.Put(o)
		}
		if len(in.unconfirmed) > 0 && (l.fresh || !atMost(o.Version, l.position)) {
			delete(in.unconfirmed, o.UID) // the watch will tell of its end
		}
	}
	return nil
}

func (l *listing) admits(o graph.Object) bool {
	// The watch has shown this version, and perhaps the object's end since.
	if !l.fresh && atMost(o.Version, l.position) {
		return false
	}
	n, known := l.in.graph.Node(o.UID)
	switch {
	case !known:
		return true
	case n.Kind() != o.Kind:
		return l.in.speaksFor(l.kind, n)
	}
	return l.supersedes(n)
}

// supersedes reports whether the list is at least as recent as the node.
func (l *listing) supersedes(n graph.Node) bool {
	return !older(l.version, n.Version()) || atMost(n.Version(), l.before)
}

func (l *listing) end(err error) error {
	in := l.in
	defer in.barrier.wake.raise()
	if err == nil && l.epoch != in.epoch {
		err = errRestored
	}
	if err != nil {
		l.tried, l.listFailed = l.round, true
		l.reflector.readRequest.add(l.readRequest)
		return err
	}
	for uid := range l.unseen {
		if n, ok := in.graph.Node(uid); ok && l.holds(n) && l.supersedes(n) {
			in.missing(l.kind, n)
		}
	}
	if l.fresh {
		l.position, l.highest, l.lost, l.synced = l.version, l.version, false, true
	}
	if l.logged && l.listFailed { // not for a kind whose lists work and whose watches fail, over and over
		l.logged = false
		in.log.Info("can read a kind again", "resource", l.name)
	}
	l.listFailed, l.sawOutage, l.grant, in.everListed[l.key()] = false, false, grant{used: true}, true
	l.succeed(l.round)
	l.listing, l.forbidden = false, false
	in.publish(l.kind)
	return nil
}
