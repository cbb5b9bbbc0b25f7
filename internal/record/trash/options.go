package trash

import (
	"fmt"
	"time"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// NoisyKinds change or go all the time, and their controllers make them again.
var NoisyKinds = []string{"leases.coordination.k8s.io", "endpointslices.discovery.k8s.io"}

// Options says where a trash is kept, and what goes into it.
type Options struct {
	Dir     string        // empty for no trash
	MaxSize int64         // of all its entries together, in bytes
	MaxAge  time.Duration // of an entry
	// Namespaces, if any, are the only ones that are recorded. Cluster-scoped kinds then are not.
	Namespaces []string
	// Ignore leaves resources out: "widgets.example.com", or a whole group as "*.example.com".
	Ignore []string
	// Recipients are the age public keys to which Secrets are encrypted. Without one, only their names are kept.
	Recipients []string
}

// Validate finds the mistakes that need neither a disk nor a cluster.
func (o Options) Validate() error {
	switch {
	case o.MaxSize < 4<<20: // or the largest object would not fit
		return fmt.Errorf("--trash-max-size is %d bytes, and must be at least 4Mi", o.MaxSize)
	case o.MaxAge < time.Minute:
		return fmt.Errorf("--trash-max-age is %s, and must be at least 1m", o.MaxAge)
	}
	for _, pattern := range o.Ignore {
		if err := kube.CheckPattern(pattern); err != nil {
			return err
		}
	}
	_, err := parseRecipients(o.Recipients)
	return err
}
