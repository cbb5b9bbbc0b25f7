package uses

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Leases is who holds each Lease.
var Leases = saved[LeaseDetail]("lease", Lease)

// LeaseDetail is the detail of a Lease.
type LeaseDetail struct {
	Metadata struct {
		ManagedFields []managedBy `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Holder string `json:"holderIdentity"`
	} `json:"spec"`
}

type managedBy struct {
	Manager string `json:"manager"`
}

// clue is a kind of evidence. Each counts once for a candidate.
type clue int

const (
	namedAsManager clue = iota
	namedLikeManager
	leaseOfManager
	leaseOfDomain
	rightsToKind
	rightsToDomain
	rightsToSubresource
	namedLikeFinalizer
	namedAsController
)

var weights = map[clue]int{
	namedAsManager: 6, leaseOfManager: 6, namedLikeManager: 4,
	leaseOfDomain: 3, rightsToKind: 3, rightsToDomain: 3,
	rightsToSubresource: 2, namedLikeFinalizer: 1, namedAsController: 1, // these only choose between candidates
}

const (
	enough     = 3 // to name a controller
	convincing = 6 // to look no further
)

// candidate is a workload that may be the controller, or what one has left.
type candidate struct {
	name              string
	workload, account inventory.ID
	state             ControllerState
	clues             map[clue]string
}

func (c *candidate) score() (sum int) {
	for clue := range c.clues {
		sum += weights[clue]
	}
	return sum
}

func (c *candidate) evidence() (said []string) {
	for _, clue := range slices.Sorted(maps.Keys(c.clues)) {
		if c.clues[clue] != "" {
			said = append(said, c.clues[clue])
		}
	}
	return said
}

// inquiry gathers the clues to one question.
type inquiry struct {
	*Index
	question
	candidates map[inventory.ID]*candidate // by the name of the workload, or of what it left
}

// likeliest starts from rights and Leases, which are few, and so reads workloads only where those point.
func (x *Index) likeliest(ctx context.Context, q question) *candidate {
	in := inquiry{x, q, map[inventory.ID]*candidate{}}
	in.followRights(ctx)
	in.followLeases(ctx)
	if best := in.best(); best != nil && best.state != Gone && best.score() >= convincing {
		return best
	}
	in.followManager(ctx)
	return in.best()
}

// best prefers a controller that runs where the evidence is even, lest it be called dead in error.
func (in inquiry) best() (best *candidate) {
	health := func(c *candidate) int {
		return slices.Index([]ControllerState{Gone, ScaledToZero, NotReady, Running}, c.state)
	}
	for _, id := range slices.SortedFunc(maps.Keys(in.candidates), inventory.ID.Compare) {
		c := in.candidates[id]
		in.weighName(c)
		if c.score() >= enough && (best == nil || cmp.Or(c.score()-best.score(), health(c)-health(best)) > 0) {
			best = c
		}
	}
	return best
}

// domain is the part of the finalizer that may be an API group, as in "cache.example.com/cleanup".
func (q question) domain() string {
	domain, _, _ := strings.Cut(q.finalizer, "/")
	return domain
}

// telling reports whether a field manager's name sets one controller apart from others, and from people's tools.
func telling(manager string) bool {
	common := []string{
		"", "manager", "controller", "controller-manager", "operator", "main", "app", "server", "unknown", "helm", "kopf",
		"Go-http-client", "OpenAPI-Generator", "before-first-apply", "Terraform", "HashiCorp", "curl", "python-requests",
	}
	return !slices.Contains(common, manager) && !strings.HasPrefix(manager, "kubectl")
}

// hasWords reports whether one name, with its dashes, is part of another.
func hasWords(name, words string) bool { return strings.Contains("-"+name+"-", "-"+words+"-") }

func (q question) likeManager(name string) bool {
	return telling(q.manager) && (hasWords(name, q.manager) || strings.Contains(name, "-") && hasWords(q.manager, name))
}

func (in inquiry) weighName(c *candidate) {
	switch {
	case telling(in.manager) && c.name == in.manager:
		c.clues[namedAsManager] = "its name is that of the field manager"
	case in.likeManager(c.name):
		c.clues[namedLikeManager] = "its name is like that of the field manager " + in.manager
	}
	words := strings.FieldsFunc(in.finalizer, func(r rune) bool { return r == '.' || r == '/' })
	if slices.ContainsFunc(words, func(word string) bool { return len(word) > len("com") && hasWords(c.name, word) }) {
		c.clues[namedLikeFinalizer] = ""
	}
	if hasWords(c.name, "controller") || hasWords(c.name, "operator") {
		c.clues[namedAsController] = ""
	}
}

func (in inquiry) followRights(ctx context.Context) {
	kind := in.inv.Catalog.ByKind(in.Kind)
	if kind == nil {
		return
	}
	for _, g := range in.grantsIn(ctx, in.Namespace).all {
		clues := in.cluesIn(g, kind)
		if len(clues) == 0 {
			continue
		}
		for _, subject := range g.subjects {
			for _, c := range in.runningAs(ctx, AccountOf(subject, g.Binding.Namespace)) {
				maps.Copy(c.clues, clues)
			}
		}
	}
}

// cluesIn passes over the roles that are meant for people, into which every operator's rights are aggregated.
func (in inquiry) cluesIn(g Grant, kind *inventory.Kind) map[clue]string {
	if slices.Contains([]string{"admin", "edit"}, g.Role.Name) || strings.HasPrefix(g.Role.Name, "system:controller:") {
		return nil
	}
	clues := map[clue]string{}
	mayChange := slices.ContainsFunc(g.rules, func(r rbacv1.PolicyRule) bool { return letsChange(r, kind) })
	for _, rule := range g.rules {
		switch {
		case !mayChange || !writes(rule):
		case IsCustom(kind.Group) && slices.Contains(rule.APIGroups, kind.Group):
			if letsChange(rule, kind) {
				clues[rightsToKind] = fmt.Sprintf("%s lets it change %s", g.Binding.Short(), kind.GroupResource())
			}
			if slices.Contains(rule.Resources, kind.Plural+"/finalizers") || slices.Contains(rule.Resources, kind.Plural+"/status") {
				clues[rightsToSubresource] = ""
			}
		case IsCustom(in.domain()) && slices.Contains(rule.APIGroups, in.domain()):
			clues[rightsToDomain] = fmt.Sprintf("%s gives it the API group %s", g.Binding.Short(), in.domain())
		}
	}
	return clues
}

func (in inquiry) runningAs(ctx context.Context, account inventory.ID) (found []*candidate) {
	if account.Name == "" {
		return nil
	}
	workloads := in.workloadsIn(ctx, account.Namespace)
	for _, w := range workloads.all {
		if w.object.Value.Spec.Template.Spec.Account() == account.Name {
			found = append(found, in.candidate(ctx, w.object.ID))
		}
	}
	if len(found) > 0 {
		return found
	}
	for _, pod := range in.podsIn(ctx, account.Namespace).all {
		if p := pod.object; p.Value.Spec.Account() == account.Name && !p.Value.Finished() && !p.Terminating {
			found = append(found, in.candidate(ctx, in.WorkloadOf(ctx, p.Header)))
		}
	}
	if len(found) == 0 && !workloads.partial {
		found = append(found, in.remnant(account, account.Name))
		found[0].account = account
	}
	return found
}

func (in inquiry) followLeases(ctx context.Context) {
	leases, _ := Leases.ListWhere(ctx, in.inv, inventory.Scope{Kind: Lease}, "metadata.namespace!=kube-node-lease")
	for _, lease := range leases {
		_, suffix, _ := strings.Cut(lease.ID.Name, ".")
		held := fmt.Sprintf("its Pod is the holder of Lease %s/%s", lease.ID.Namespace, lease.ID.Name)
		clues := map[clue]string{}
		if telling(in.manager) && slices.Contains(lease.Value.Metadata.ManagedFields, managedBy{in.manager}) {
			clues[leaseOfManager] = held + ", which the same field manager writes"
		} else if IsCustom(suffix) && (suffix == in.domain() || suffix == in.Kind.Group) {
			clues[leaseOfDomain] = held
		}
		if len(clues) == 0 {
			continue
		}
		if c := in.holder(ctx, lease); c != nil {
			maps.Copy(c.clues, clues)
		}
	}
}

// holder rests on client-go's habit of naming a leader "POD_UUID".
func (in inquiry) holder(ctx context.Context, lease inventory.Item[LeaseDetail]) *candidate {
	name, _, _ := strings.Cut(lease.Value.Spec.Holder, "_")
	namespace := lease.ID.Namespace
	if pod, presence := in.inv.Lookup(ctx, inventory.NameID(inventory.Pod, namespace, name)); presence == inventory.Present {
		return in.candidate(ctx, in.WorkloadOf(ctx, pod))
	}
	var longest inventory.ID
	for _, w := range in.workloadsIn(ctx, namespace).all {
		if id := w.object.ID; strings.HasPrefix(name, id.Name+"-") && len(id.Name) > len(longest.Name) {
			longest = id
		}
	}
	if longest.Name != "" {
		return in.candidate(ctx, longest)
	}
	// Any other holder may be a machine outside the cluster, so it only adds to the evidence of an account.
	for id, c := range in.candidates {
		if c.state == Gone && id.Namespace == namespace && strings.HasPrefix(name, c.name+"-") {
			return c
		}
	}
	if workload := deploymentPod.FindStringSubmatch(name); workload != nil && !in.workloadsIn(ctx, namespace).partial {
		return in.remnant(inventory.NameID(Deployment, namespace, workload[1]), workload[1])
	}
	return nil
}

// deploymentPod matches a name that ends in a template's hash and a random suffix, both of the alphabet that Kubernetes uses.
var deploymentPod = regexp.MustCompile(`^(.+)-[b-df-hj-np-tv-xz24-9]{5,10}-[b-df-hj-np-tv-xz24-9]{5}$`)

func (in inquiry) followManager(ctx context.Context) {
	if !telling(in.manager) {
		return
	}
	for _, kind := range (kinds{Deployment, StatefulSet, DaemonSet}) {
		workloads, _ := in.inv.Headers(ctx, inventory.Scope{Kind: kind})
		for _, w := range workloads {
			if in.likeManager(w.ID.Name) {
				in.candidate(ctx, w.ID)
			}
		}
	}
}

func (in inquiry) remnant(id inventory.ID, name string) *candidate {
	if in.candidates[id] == nil {
		in.candidates[id] = &candidate{name: name, state: Gone, clues: map[clue]string{}}
	}
	return in.candidates[id]
}

func (in inquiry) candidate(ctx context.Context, workload inventory.ID) *candidate {
	if c := in.candidates[byName(workload)]; c != nil {
		return c
	}
	c := in.remnant(byName(workload), workload.Name)
	c.state, c.account = in.stateOf(ctx, workload)
	if c.state != Gone {
		c.workload = workload
	}
	return c
}

func (x *Index) stateOf(ctx context.Context, workload inventory.ID) (_ ControllerState, account inventory.ID) {
	var spec PodSpec
	var presence inventory.Presence
	state := NotReady
	if workload.GroupKind() == inventory.Pod {
		var pod inventory.Item[Pod]
		pod, presence = Pods.Get(ctx, x.inv, workload)
		spec = pod.Value.Spec
		if pod.Value.Ready() {
			state = Running
		}
	} else {
		var w inventory.Item[Workload]
		w, presence = Workloads.Get(ctx, x.inv, workload)
		spec = w.Value.Spec.Template.Spec
		if w.Value.ScaledToZero() {
			state = ScaledToZero
		} else if w.Value.Ready() > 0 {
			state = Running
		}
	}
	switch presence {
	case inventory.Missing:
		return Gone, inventory.ID{}
	case inventory.Present:
		return state, inventory.NameID(ServiceAccount, workload.Namespace, spec.Account())
	default:
		return Unidentified, inventory.ID{}
	}
}
