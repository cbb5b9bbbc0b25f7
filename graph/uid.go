package graph

import (
	"encoding/hex"
	"hash/maphash"

	"k8s.io/apimachinery/pkg/types"
)

type uuid [16]byte

// Where each byte of a UUID stands in its text.
var uuidOffsets = [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}

const notHex = 0xff

var hexValue = func() (values [256]byte) {
	for i := range values {
		values[i] = notHex
	}
	for i, digit := range "0123456789abcdef" {
		values[digit] = byte(i)
	}
	return values
}()

// parseUUID accepts only the lower-case form, which prints back as it came,
// and not the zero UUID, which marks a node whose UID is something else.
func parseUUID(uid types.UID) (u uuid, ok bool) {
	if len(uid) != 36 || uid[8] != '-' || uid[13] != '-' || uid[18] != '-' || uid[23] != '-' {
		return u, false
	}
	var seen byte
	for i, at := range uuidOffsets {
		high, low := hexValue[uid[at]], hexValue[uid[at+1]]
		seen |= high | low
		u[i] = high<<4 | low
	}
	return u, seen != notHex && seen != 0
}

func (u uuid) uid() types.UID {
	text := [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	for i, at := range uuidOffsets {
		hex.Encode(text[at:], u[i:i+1])
	}
	return types.UID(text[:])
}

// uidIndex finds a node by UID. UUIDs go in an open-addressed table of bare
// handles, whose keys are read from the nodes: a Go map would store each again.
type uidIndex struct {
	nodes *slab[nodeID, node]
	seed  maphash.Seed
	table []nodeID // its length is a power of two
	used  int

	oddNodes map[types.UID]nodeID
	oddUIDs  map[nodeID]types.UID
}

func (x *uidIndex) init(nodes *slab[nodeID, node]) {
	*x = uidIndex{
		nodes: nodes, seed: maphash.MakeSeed(), table: make([]nodeID, 16),
		oddNodes: map[types.UID]nodeID{}, oddUIDs: map[nodeID]types.UID{},
	}
}

func (x *uidIndex) uid(id nodeID) types.UID {
	if u := x.nodes.at(id).uid; u != (uuid{}) {
		return u.uid()
	}
	return x.oddUIDs[id]
}

// is reports whether the node has this UID, without building its text.
func (x *uidIndex) is(id nodeID, uid types.UID) bool {
	if u, ok := parseUUID(uid); ok {
		return x.nodes.at(id).uid == u
	}
	return x.oddNodes[uid] == id
}

func (x *uidIndex) home(u uuid) int {
	return int(maphash.Comparable(x.seed, u) & uint64(len(x.table)-1))
}

// place returns the cell that holds u, or the empty one where it belongs.
func (x *uidIndex) place(u uuid) int {
	i := x.home(u)
	for x.table[i] != 0 && x.nodes.at(x.table[i]).uid != u {
		i = (i + 1) & (len(x.table) - 1)
	}
	return i
}

func (x *uidIndex) find(uid types.UID) nodeID {
	if u, ok := parseUUID(uid); ok {
		return x.table[x.place(u)]
	}
	return x.oddNodes[uid]
}

func (x *uidIndex) add(uid types.UID, id nodeID) {
	u, ok := parseUUID(uid)
	if !ok {
		x.oddNodes[uid], x.oddUIDs[id] = id, uid
		return
	}
	x.used++
	if x.used*2 > len(x.table) {
		x.grow()
	}
	x.nodes.at(id).uid = u
	x.table[x.place(u)] = id
}

func (x *uidIndex) grow() {
	x.table = make([]nodeID, 2*len(x.table))
	for id := nodeID(1); id <= x.nodes.last; id++ { // in slab order, which the processor's cache likes
		if u := x.nodes.at(id).uid; u != (uuid{}) {
			x.table[x.place(u)] = id
		}
	}
}

func (x *uidIndex) remove(id nodeID) {
	u := x.nodes.at(id).uid
	if u == (uuid{}) {
		delete(x.oddNodes, x.oddUIDs[id])
		delete(x.oddUIDs, id)
		return
	}
	// Close the gap with each later entry whose search would otherwise stop at it.
	mask := len(x.table) - 1
	gap := x.place(u)
	for i := (gap + 1) & mask; x.table[i] != 0; i = (i + 1) & mask {
		if home := x.home(x.nodes.at(x.table[i]).uid); (i-home)&mask >= (i-gap)&mask {
			x.table[gap], gap = x.table[i], i
		}
	}
	x.table[gap] = 0
	x.used--
}
