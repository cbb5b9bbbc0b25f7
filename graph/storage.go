package graph

import "time"

// Handles into the slabs. Zero is none.
type (
	nodeID     uint32
	referentID uint32
	edgeID     uint32
)

const chunkSize = 256

// A slab hands out records by number. It grows a chunk at a time, so records
// never move and growth never needs twice the memory.
type slab[ID ~uint32, T any] struct {
	chunks []*[chunkSize]T
	free   []ID
	last   ID
}

func (s *slab[ID, T]) at(id ID) *T { return &s.chunks[id/chunkSize][id%chunkSize] }

func (s *slab[ID, T]) add() ID {
	if n := len(s.free); n > 0 {
		id := s.free[n-1]
		s.free = s.free[:n-1]
		return id
	}
	s.last++
	if int(s.last/chunkSize) == len(s.chunks) {
		s.chunks = append(s.chunks, new([chunkSize]T))
	}
	return s.last
}

func (s *slab[ID, T]) remove(id ID) {
	var zero T
	*s.at(id) = zero
	s.free = append(s.free, id)
}

// emptied keeps the first chunk, which is most of what a small graph costs to make.
func (s *slab[ID, T]) emptied() slab[ID, T] {
	if len(s.chunks) == 0 {
		return slab[ID, T]{}
	}
	clear(s.chunks[0][:min(int(s.last)+1, chunkSize)])
	return slab[ID, T]{chunks: []*[chunkSize]T{s.chunks[0]}}
}

// A symbol stands for an interned value. Zero stands for the zero value.
type symbol uint32

// An interner keeps one copy of each value for as long as somebody holds it.
type interner[V comparable] struct {
	symbols map[V]symbol
	entries slab[symbol, interned[V]]
}

type interned[V comparable] struct {
	value   V
	holders int
}

func (in *interner[V]) emptied() interner[V] { return interner[V]{entries: in.entries.emptied()} }

func (in *interner[V]) find(value V) (symbol, bool) {
	var zero V
	if value == zero {
		return 0, true
	}
	s, ok := in.symbols[value]
	return s, ok
}

func (in *interner[V]) value(s symbol) (value V) {
	if s != 0 {
		value = in.entries.at(s).value
	}
	return value
}

func (in *interner[V]) hold(value V) symbol {
	s, ok := in.find(value)
	if !ok {
		if in.symbols == nil {
			in.symbols = map[V]symbol{}
		}
		s = in.entries.add()
		in.symbols[value], in.entries.at(s).value = s, value
	}
	return in.share(s)
}

func (in *interner[V]) share(s symbol) symbol {
	if s != 0 {
		in.entries.at(s).holders++
	}
	return s
}

func (in *interner[V]) release(s symbol) {
	if s == 0 {
		return
	}
	entry := in.entries.at(s)
	entry.holders--
	if entry.holders == 0 {
		delete(in.symbols, entry.value)
		in.entries.remove(s)
	}
}

// remembered is how long the graph recalls an object that nothing refers to.
const remembered = 10 * time.Minute

// recent is a set that forgets its oldest keys, by age and beyond a limit. Each key can carry a resource version.
type recent[K comparable] struct {
	limit int
	added map[K]dated[uint64]
	order []dated[K]
}

type dated[T comparable] struct {
	value T
	at    time.Time
}

func (r *recent[K]) has(key K) bool { _, ok := r.added[key]; return ok }

func (r *recent[K]) version(key K) uint64 { return r.added[key].value }

func (r *recent[K]) remove(key K) { delete(r.added, key) }

func (r *recent[K]) add(key K, now time.Time) { r.addVersion(key, 0, now) }

func (r *recent[K]) addVersion(key K, version uint64, now time.Time) {
	if r.added == nil {
		r.added = map[K]dated[uint64]{}
	}
	r.expire(now)
	r.added[key] = dated[uint64]{version, now}
	r.order = append(r.order, dated[K]{key, now})
}

func (r *recent[K]) expire(now time.Time) {
	for len(r.order) > 0 && (len(r.order) > r.limit || now.Sub(r.order[0].at) >= remembered) {
		if oldest := r.order[0]; r.added[oldest.value].at.Equal(oldest.at) {
			delete(r.added, oldest.value)
		}
		r.order = r.order[1:]
	}
}
