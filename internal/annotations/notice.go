package annotations

import (
	"crypto/sha256"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The notice is the Lease in which a whole-cluster collector speaks to those who may not read ClusterRecords.
// Every account may read it, so it has no name of a namespace, a Pod or a person, and no reason.
const (
	NoticeNamespace = metav1.NamespacePublic
	NoticeName      = "cascadegc-status"
)

// PublicHold is what a notice says of a hold, in one namespace or in all.
type PublicHold struct {
	UID types.UID `json:"uid"` // of its record
	// Record is that record's name, unless the name could give a namespace away.
	Record string `json:"record,omitempty"`
	// In is the Digest of the namespace. Empty is everywhere.
	In      string    `json:"in,omitempty"`
	ID      string    `json:"id,omitempty"` // which a copy in the namespace shares
	Breaker bool      `json:"breaker,omitempty"`
	Tree    bool      `json:"tree,omitempty"` // it holds only below roots that the notice does not list
	Since   time.Time `json:"since,omitzero"` // when the collector first saw it
	Until   time.Time `json:"until,omitzero"`
}

// Digest stands for a namespace. Whoever knows or guesses the name can recognise it.
func Digest(namespace string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(namespace))) }

// HoldsIn lists the holds of a notice that reach into a namespace.
func (c Collector) HoldsIn(namespace string) (holds []PublicHold) {
	digest := Digest(namespace)
	for _, h := range c.Holds {
		if h.In == "" || h.In == digest {
			holds = append(holds, h)
		}
	}
	return holds
}
