package daemon

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/internal/record/trash"
)

// TrashOptions is the flags of the trash.
type TrashOptions struct {
	trash.Options
	// Required holds back every write while the trash is not recording.
	Required bool
}

func (o Options) validateTrash() error {
	served := slices.Contains(o.Serve, serveTrash)
	switch {
	case o.Trash.Dir == "" && (served || o.Trash.Required || len(o.Trash.Recipients) > 0):
		return errors.New("--serve=trash, --trash-required and --trash-recipient need --trash")
	case o.Trash.Dir == "":
		return nil
	case served && o.HTTP.CertFile == "":
		return errors.New("--serve=trash needs --tls-cert-file even on loopback, since it must know who each caller is")
	}
	return o.Trash.Validate()
}

// openTrash gives the trash the collector's scope.
func (o Options) openTrash(config *rest.Config, log *slog.Logger) (*trash.Recorder, error) {
	options := o.Trash.Options
	options.Namespaces, options.Ignore = o.Collector.Namespaces, slices.Concat(options.Ignore, o.Collector.IgnoreResources)
	return trash.Open(config, options, log)
}

// onlyWhile ends a term, which may be nil for one without end, for as long as there is a failure.
func onlyWhile(failure func() error, leadsUntil func() time.Time) func() time.Time {
	return func() time.Time {
		switch {
		case failure() != nil:
			return time.Time{}
		case leadsUntil != nil:
			return leadsUntil()
		}
		return time.Now().Add(time.Hour)
	}
}
