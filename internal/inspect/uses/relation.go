package uses

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

type kinds = []schema.GroupKind

// relation is an entry of the table.
type relation struct {
	name  Relation
	users kinds // empty for any
	used  kinds // empty for any
	// acrossNamespaces means that a namespaced user may use an object in another namespace.
	acrossNamespaces bool
	finder
}

// finder gives uses whose presence is not set yet.
type finder struct {
	of func(ctx context.Context, x *Index, user inventory.ID) []Use
	in func(ctx context.Context, x *Index, scope userScope) []Use
	// scopes says where to look for users, if they may be of any kind.
	scopes func(ctx context.Context, x *Index, used inventory.ID) []inventory.Scope
}

// from finds uses in a detail of the user. The function need set only what is used, and how.
func from[T any](detail inventory.Detail[T], find func(inventory.Item[T]) []Use) finder {
	return search(detail, func(_ context.Context, _ *Index, user inventory.Item[T]) []Use { return find(user) })
}

// search is from for a user that does not name what it uses.
func search[T any](detail inventory.Detail[T], find func(context.Context, *Index, inventory.Item[T]) []Use) finder {
	usesOf := func(ctx context.Context, x *Index, user inventory.Item[T]) []Use {
		found := slices.DeleteFunc(find(ctx, x, user), func(use Use) bool { return use.Used.Name == "" })
		for i := range found {
			found[i].User = user.ID
		}
		return found
	}
	return finder{
		of: func(ctx context.Context, x *Index, id inventory.ID) []Use {
			if user, presence := detail.Get(ctx, x.inv, id); presence == inventory.Present {
				return usesOf(ctx, x, user)
			}
			return nil
		},
		in: func(ctx context.Context, x *Index, scope userScope) (found []Use) {
			users, _ := detail.List(ctx, x.inv, scope.Scope) // the inventory notes the gap
			for _, user := range users {
				found = append(found, usesOf(ctx, x, user)...)
			}
			return found
		},
	}
}

// named makes the table's uses carry the names of their relations.
func named(table []*relation) []*relation {
	for _, r := range table {
		name := func(found []Use) []Use {
			for i := range found {
				found[i].Relation = r.name
			}
			return found
		}
		plain := r.finder
		r.of = func(ctx context.Context, x *Index, user inventory.ID) []Use { return name(plain.of(ctx, x, user)) }
		r.in = func(ctx context.Context, x *Index, scope userScope) []Use { return name(plain.in(ctx, x, scope)) }
	}
	return table
}

func chosen(only []Relation) []*relation {
	if len(only) == 0 {
		return relations
	}
	return slices.DeleteFunc(slices.Clone(relations), func(r *relation) bool { return !slices.Contains(only, r.name) })
}

func (r *relation) scopesOfUsers(ctx context.Context, x *Index, used inventory.ID) (scopes []inventory.Scope) {
	if r.scopes != nil {
		return r.scopes(ctx, x, used)
	}
	if r.acrossNamespaces {
		used.Namespace = ""
	}
	for _, kind := range r.users {
		scopes = append(scopes, inventory.Scope{Kind: kind, Namespace: used.Namespace})
	}
	return scopes
}

// one is the use of a single object. An empty name stands for none.
func one(kind schema.GroupKind, namespace, name string) []Use {
	return []Use{{Used: inventory.NameID(kind, namespace, name)}}
}
