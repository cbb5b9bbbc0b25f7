package journal

import (
	"fmt"
	"time"
)

// Options says where a journal is kept, and how much of it.
type Options struct {
	Dir     string        // empty for no journal
	MaxSize int64         // of all its files together, in bytes
	MaxAge  time.Duration // of the last entry of a file that is kept
}

// A file ends at this share of either limit, so that removing one loses little.
const filesPerLimit = 16

func (o Options) validate() error {
	switch {
	case o.MaxSize < 64<<10:
		return fmt.Errorf("--journal-max-size is %d bytes, and must be at least 64Ki", o.MaxSize)
	case o.MaxAge < time.Minute:
		return fmt.Errorf("--journal-max-age is %s, and must be at least 1m", o.MaxAge)
	}
	return nil
}
