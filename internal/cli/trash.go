package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"

	"github.com/cascadegc/cascadegc/internal/daemon"
	"github.com/cascadegc/cascadegc/internal/inspect/past"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
	"github.com/cascadegc/cascadegc/internal/record/trash"
	"github.com/cascadegc/cascadegc/internal/render"
)

// addTrashFlags adds the flags with which gc run keeps a trash.
func addTrashFlags(flags *pflag.FlagSet, o *daemon.TrashOptions) {
	o.MaxSize = 1 << 30
	flags.StringVar(&o.Dir, "trash", "", "Keep each deleted object in this folder, for 'gc deleted' and 'gc undo'.")
	flags.Var((*byteSize)(&o.MaxSize), "trash-max-size", "Remove the trash's oldest objects beyond this size.")
	flags.DurationVar(&o.MaxAge, "trash-max-age", 7*24*time.Hour, "Remove the trash's objects that are older than this.")
	flags.StringSliceVar(&o.Ignore, "trash-ignore-resource", trash.NoisyKinds,
		"Leave a resource or a group out of the trash. Repeatable, and replaces the default.")
	flags.StringSliceVar(&o.Recipients, "trash-recipient", nil,
		"An age public key to encrypt Secrets to. Without one the trash keeps only their names. Repeatable.")
	flags.BoolVar(&o.Required, "trash-required", false, "Write nothing to the cluster while the trash is not recording.")
}

// trashFlags lets a command read a trash beside the server's past.
type trashFlags struct {
	flags              *pflag.FlagSet
	location, identity string
	remote             remoteFlags
	source             *trash.Source // set by open
}

// newTrashFlags asks for no key on behalf of a command that shows only names.
func newTrashFlags(flags *pflag.FlagSet, withContent bool) *trashFlags {
	t := &trashFlags{flags: flags, remote: remoteFlags{flag: "trash", prefix: "trash-"}}
	flags.StringVar(&t.location, "trash", "", "also read this trash: its folder, or the URL of a collector that has --serve=trash")
	if withContent {
		flags.StringVar(&t.identity, "trash-identity", "", "a `file` with the age private key that decrypts the trash's Secrets")
	}
	t.remote.addFlags(flags)
	return t
}

// open returns nil without --trash.
func (t *trashFlags) open(ctx context.Context, server past.Server) (deleted.Source, error) {
	address, err := t.remote.address(t.location)
	switch {
	case err != nil:
		return nil, err
	case t.location == "" && (t.flags.Changed("trash") || t.identity != ""):
		return nil, errors.New("--trash needs the folder that 'gc run --trash' writes, or the collector's URL")
	case t.location == "":
		return nil, nil
	}
	t.source = &trash.Source{
		Location: trash.Folder(t.location), Cluster: undo.ClusterID(ctx, server), NamesOnly: t.flags.Lookup("trash-identity") == nil,
	}
	if address != nil {
		client, err := t.remote.client()
		if err != nil {
			return nil, err
		}
		t.source.Location = trash.Remote(client, *address)
	}
	if t.identity != "" {
		t.source.Identities, err = trash.ReadIdentities(t.identity)
		if err != nil {
			return nil, fmt.Errorf("read --trash-identity: %w", err)
		}
	}
	return t.source, nil
}

// arguments repeats the flags, for a command that is suggested.
func (t *trashFlags) arguments() (args []string) {
	for _, name := range []string{"trash", "trash-token-file", "trash-certificate-authority", "trash-tls-server-name"} {
		if flag := t.flags.Lookup(name); flag.Changed {
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	return args
}

// writeNotes says what the trash leaves out, to go beside any format.
func (t *trashFlags) writeNotes(out io.Writer) error {
	if t.source == nil {
		return nil
	}
	return render.Text{Out: out}.Notes(t.source.Notes())
}
