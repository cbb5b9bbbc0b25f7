package informers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A discovery is one reading of which kinds there are. Discovery lags behind the
// CRDs and APIServices, so it is checked against consistent lists of them.
type discovery struct {
	kube.Discovery
	missing    []missing
	custom     map[string]bool // the names of the CRDs
	storage    map[schema.GroupResource]string
	aggregated map[string]bool // by group; nil if that could not be read
}

// missing is a resource, or a whole version as "*", that discovery should have had.
type missing struct {
	kube.Resource
	namespaced bool
	err        error
}

// trusts reports whether a group is stored by the API server itself, whose
// watches tell the truth about deletions.
func (d discovery) trusts(group string) bool {
	if d.aggregated == nil {
		return !strings.Contains(group, ".") // only built-in groups have such names
	}
	return !d.aggregated[group]
}

// lacks reports whether a resource is missing, as opposed to removed.
func (d discovery) lacks(r kube.Resource) bool {
	return slices.ContainsFunc(d.missing, func(m missing) bool {
		return m.GroupResource() == r.GroupResource() || m.Resource.Resource == "*" && m.GroupVersion() == r.GroupVersion() ||
			(m.Resource == kube.CRDs || m.Resource == kube.APIServices) && strings.Contains(r.Group, ".")
	})
}

// A discoverer belongs to the catalog's goroutine.
type discoverer struct {
	in   *Informers
	crds map[string]cachedCRD

	crdsGrant, servicesGrant grant
}

// A cachedCRD is one read of a CRD, good while its resource version stays.
type cachedCRD struct {
	kube.CRD
	version string
	err     error
}

var errNotInDiscovery = errors.New("it is registered, but discovery does not list it")

const (
	discoveryTimeout = 5 * time.Second
	// unmanaged leaves out the APIServices that the server keeps for its own groups. No other value makes it do so.
	unmanaged = "kube-aggregator.kubernetes.io/automanaged notin (true,onstart)"
)

func (d *discoverer) discover(ctx context.Context, round uint64) (found discovery, err error) {
	var crds, services kube.Page
	var crdsErr, servicesErr error
	var reads wait.Group
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reads.Start(func() {
		if crds, crdsErr = d.list(ctx, kube.CRDs, ""); crdsErr == nil {
			d.in.setPin(pin{round, crds.Version})
		}
	})
	reads.Start(func() { services, servicesErr = d.list(ctx, kube.APIServices, unmanaged) })
	found.Discovery, err = kube.Retry(ctx, kube.WhileFailing, func() (kube.Discovery, error) { return d.in.client.Discover(ctx) })
	if err != nil {
		cancel()
		reads.Wait()
		return discovery{}, err
	}
	d.in.locked(func() { d.in.catalog.silentSince = time.Time{} }) // the other reads may be waiting for tokens
	reads.Wait()

	for version, err := range found.Failed {
		found.miss(version.WithResource("*"), true, err)
	}
	if d.usable(ctx, &found, kube.APIServices, &d.servicesGrant, servicesErr) {
		found.checkAPIServices(services.Objects)
	}
	if d.usable(ctx, &found, kube.CRDs, &d.crdsGrant, crdsErr) {
		d.checkCRDs(ctx, &found, crds.Objects)
	}
	return found, nil
}

// timed makes one request, whose timeout starts once it has a token.
func timed[Reply any](ctx context.Context, in *Informers, read func(context.Context) (Reply, error)) (none Reply, _ error) {
	if err := in.awaitToken(ctx); err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	return read(ctx)
}

func (d *discoverer) list(ctx context.Context, r kube.Resource, labels string) (kube.Page, error) {
	return kube.Retry(ctx, kube.WhileFailing, func() (kube.Page, error) {
		return timed(ctx, d.in, func(ctx context.Context) (kube.Page, error) {
			return d.in.client.List(ctx, r, kube.ListOptions{Labels: labels})
		})
	})
}

// usable takes a resource that the server does not have for an empty one. It
// records any other failed list as missing, unless a tenant may not make it.
func (d *discoverer) usable(ctx context.Context, found *discovery, r kube.Resource, g *grant, err error) bool {
	served := slices.ContainsFunc(found.Resources, func(other kube.Served) bool { return other.Resource == r })
	if err == nil || apierrors.IsNotFound(err) && !served {
		*g = grant{used: true}
		return true
	}
	tenant := d.in.options.IgnoreForbidden || len(d.in.options.Namespaces) > 0
	if !tenant || !d.in.lacks(ctx, g, r, "", err) {
		found.missing = append(found.missing, missing{r, true, err})
	}
	return false
}

func (d *discovery) miss(resource schema.GroupVersionResource, namespaced bool, err error) {
	d.missing = append(d.missing, missing{kube.Resource{GroupVersionResource: resource}, namespaced, err})
}

func (d *discovery) checkAPIServices(services []graph.Object) {
	d.aggregated = map[string]bool{}
	for _, service := range services {
		name, group, _ := strings.Cut(service.Name, ".")
		d.aggregated[group] = true
		version := schema.GroupVersion{Group: group, Version: name}
		if d.Failed[version] == nil && !slices.Contains(d.Versions, version) {
			d.miss(version.WithResource("*"), true, errNotInDiscovery)
		}
	}
}

// checkCRDs reads a CRD in full only if discovery has no version
// of it or several, and only once for each change: they can be large.
func (d *discoverer) checkCRDs(ctx context.Context, found *discovery, listed []graph.Object) {
	versions := map[string]int{}
	for _, served := range found.Resources {
		versions[served.String()]++
	}
	found.custom = make(map[string]bool, len(listed))
	for _, o := range listed {
		found.custom[o.Name] = true
	}
	listed = slices.DeleteFunc(listed, func(o graph.Object) bool { return versions[o.Name] == 1 })

	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	read := make([]cachedCRD, len(listed))
	var reads errgroup.Group
	reads.SetLimit(8)
	for i, o := range listed {
		read[i] = d.crds[o.Name]
		if read[i].version != o.Version || read[i].err != nil {
			reads.Go(func() error {
				crd, err := timed(ctx, d.in, func(ctx context.Context) (kube.CRD, error) {
					return d.in.client.CRD(ctx, o.Name)
				})
				if errors.Is(err, context.DeadlineExceeded) {
					giveUp(err) // the others would each take as long
				}
				if err != nil {
					read[i].err = cmp.Or(context.Cause(ctx), err)
				} else {
					read[i] = cachedCRD{CRD: crd, version: o.Version}
				}
				return nil
			})
		}
	}
	_ = reads.Wait() // each read keeps its own error

	d.crds, found.storage = map[string]cachedCRD{}, map[schema.GroupResource]string{}
	for i, o := range listed {
		crd, resource := read[i], schema.ParseGroupResource(o.Name)
		d.crds[o.Name], found.storage[resource] = crd, crd.Storage
		switch {
		case versions[o.Name] > 0, kube.Absent(crd.err, kube.CRDs, o.Name):
		case crd.err != nil:
			found.miss(resource.WithVersion(""), true, crd.err)
		case crd.Accepted && crd.Served: // with no served version, nobody can read or delete its objects
			found.miss(resource.WithVersion(""), crd.Namespaced, errNotInDiscovery)
		}
	}
}
