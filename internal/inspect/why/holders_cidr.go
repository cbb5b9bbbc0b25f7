package why

import (
	"context"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

var (
	serviceCIDR = schema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"}
	ipAddress   = schema.GroupKind{Group: "networking.k8s.io", Kind: "IPAddress"}
)

type addressDetail struct {
	Spec struct {
		CIDRs  []string         `json:"cidrs"`
		Parent uses.ServiceName `json:"parentRef"`
	} `json:"spec"`
}

var addresses = inventory.NewDetail[addressDetail](inventory.DetailSpec{
	Name: "service-address", Kinds: []schema.GroupKind{serviceCIDR, ipAddress},
})

func (d addressDetail) contains(address netip.Addr) bool {
	return slices.ContainsFunc(d.Spec.CIDRs, func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(address)
	})
}

// servicesInRange lists the Services whose addresses only this ServiceCIDR covers.
func (x *explainer) servicesInRange(ctx context.Context, n graph.Node) (found []holder) {
	ranges, _ := addresses.List(ctx, x.inv, inventory.Scope{Kind: serviceCIDR})
	allocated, _ := addresses.List(ctx, x.inv, inventory.Scope{Kind: ipAddress})
	for _, ip := range allocated {
		address, _ := netip.ParseAddr(ip.ID.Name) // no range contains the zero value
		covering := slices.DeleteFunc(slices.Clone(ranges), func(r inventory.Item[addressDetail]) bool {
			return !r.Value.contains(address)
		})
		if len(covering) != 1 || covering[0].ID.UID != n.UID() {
			continue
		}
		service := ip.Value.Spec.Parent.ID()
		if header, presence := x.inv.Lookup(ctx, service); presence == inventory.Present {
			service = header.ID
		}
		found = append(found, holder{service, "has the address " + ip.ID.Name, []Fix{cure(
			"Create another ServiceCIDR that covers those addresses, or make the Services anew in another range.",
			"A Service that is made anew gets another address.",
		)}})
	}
	return found
}
