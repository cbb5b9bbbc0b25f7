package journal

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Options says where a journal is kept, and how much of it.
type Options struct {
	Dir     string        // empty for no journal
	MaxSize int64         // of all its files together, in bytes
	MaxAge  time.Duration // of the last entry of a file that is kept
}

// A file ends at this share of either limit, so that removing one loses little.
const filesPerLimit = 16

// AddFlags adds the writer's flags, and sets the defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.MaxSize = 256 << 20
	flags.StringVar(&o.Dir, "journal", "", "Record each step and each deletion in this folder, for 'gc history'.")
	flags.Var((*byteSize)(&o.MaxSize), "journal-max-size", "Remove the journal's oldest files beyond this size.")
	flags.DurationVar(&o.MaxAge, "journal-max-age", 30*24*time.Hour, "Remove the journal's files that are older than this.")
}

func (o Options) validate() error {
	switch {
	case o.MaxSize < 64<<10:
		return fmt.Errorf("--journal-max-size is %d bytes, and must be at least 64Ki", o.MaxSize)
	case o.MaxAge < time.Minute:
		return fmt.Errorf("--journal-max-age is %s, and must be at least 1m", o.MaxAge)
	}
	return nil
}

// byteSize is a flag that is spelled as a Kubernetes quantity.
type byteSize int64

func (s *byteSize) Type() string { return "size" }
func (s *byteSize) String() string {
	return resource.NewQuantity(int64(*s), resource.BinarySI).String()
}

func (s *byteSize) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return errors.New("it is not a size such as 64Mi or 1Gi")
	}
	*s = byteSize(quantity.Value())
	return nil
}
