package dump

import (
	"context"
	"fmt"
	"io"
)

// limits are far above any real cluster, and keep a hostile file from taking the machine.
type limits struct {
	total     int64 // bytes read, and again bytes unpacked
	value     int64 // bytes of one field of an object, or of one YAML document that is not a list
	zipInRAM  int64 // bytes of a zip file that is not on disk
	expansion int64 // bytes unpacked for each byte read, beyond the allowance
	allowance int64
	archives  int // in one another
	lists     int // in one another
	objects   int
	files     int
	parts     int // values in one field of an object, and separators in what YAML parses at once
	strays    int // entries of lists in one file that are no objects
}

func defaultLimits() limits {
	return limits{
		total: 32 << 30, value: 32 << 20, zipInRAM: 512 << 20, expansion: 250, allowance: 64 << 20,
		archives: 3, lists: 16, objects: 10_000_000, files: 5_000_000, parts: 600_000, strays: 1_000_000,
	}
}

// budget counts against the limits.
type budget struct {
	limits
	read, unpacked int64
}

func (b *budget) tooLarge() error {
	return fmt.Errorf("the input is larger than the limit of %s", size(b.total))
}

func (b *budget) valueTooLarge() error {
	return fmt.Errorf("a single value or document is larger than the limit of %s", size(b.value))
}

func (b *budget) tooManyParts() error {
	return fmt.Errorf("a single value or document has more than the limit of %d entries", b.parts)
}

func (b *budget) check() error {
	switch {
	case b.read > b.total || b.unpacked > b.total:
		return b.tooLarge()
	case b.unpacked > b.allowance+b.read*b.expansion:
		return fmt.Errorf("it unpacks to more than %d times its size: if you trust it, unpack it and pass the folder", b.expansion)
	}
	return nil
}

func size(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprint(bytes>>30, " GiB")
	}
	return fmt.Sprint(bytes>>20, " MiB")
}

// source counts what comes from outside.
func (b *budget) source(ctx context.Context, r io.Reader) io.Reader {
	return &metered{ctx, r, b, &b.read}
}

// unpacking counts what comes out of a decompressor.
func (b *budget) unpacking(ctx context.Context, r io.Reader) io.Reader {
	return &metered{ctx, r, b, &b.unpacked}
}

type metered struct {
	ctx    context.Context
	from   io.Reader
	budget *budget
	count  *int64
}

func (m *metered) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	if err := m.budget.check(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	*m.count += int64(n)
	return n, err
}
