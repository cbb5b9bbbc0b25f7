package deletion

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// restPerObject gives a tree of 20,000 objects one survey a second.
const restPerObject = 50 * time.Microsecond

// A pace spaces out the surveys of a tree. Each costs as much as the tree is large, and a large
// tree also takes long to go, so at a fixed interval their cost would grow with the square of its size.
type pace struct {
	next time.Time
	// standing is what the last survey found. When all of it has gone, the end may have come, so the next is due at once.
	standing []types.UID
}

func (p *pace) due(g *graph.Graph, now time.Time) bool {
	for len(p.standing) > 0 {
		if _, there := g.Node(p.standing[0]); there {
			break
		}
		p.standing = p.standing[1:]
		if len(p.standing) == 0 {
			return true
		}
	}
	return !now.Before(p.next)
}

func (p *pace) surveyed(g *graph.Graph, m members, pending []graph.Identity, now time.Time) {
	p.next, p.standing = now.Add(time.Duration(len(m)+len(pending))*restPerObject), nil
	for uid := range m {
		if _, there := g.Node(uid); there {
			p.standing = append(p.standing, uid)
		}
	}
}
