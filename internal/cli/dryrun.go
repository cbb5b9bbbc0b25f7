package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
)

// dryRun is the value of --dry-run: one of kubectl's words, or a boolean.
type dryRun string

const (
	forReal  dryRun = ""
	onClient dryRun = "client"
	onServer dryRun = "server"
)

// addFlag makes a bare --dry-run stand for client, as kubectl does.
func (d *dryRun) addFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().VarPF(d, "dry-run", "", usage).NoOptDefVal = "true"
	mustComplete(cmd, "dry-run",
		cobra.FixedCompletions([]string{"none", string(onClient), string(onServer)}, cobra.ShellCompDirectiveNoFileComp))
}

func (d *dryRun) Set(value string) error {
	switch on, err := strconv.ParseBool(value); {
	case value == "none", err == nil && !on:
		*d = forReal
	case value == string(onClient), on:
		*d = onClient
	case value == string(onServer):
		*d = onServer
	default:
		return errors.New("it must be none, client or server")
	}
	return nil
}

func (d *dryRun) String() string { return string(*d) }

// Type makes the help show a switch, since a value must be joined to the flag with "=".
func (*dryRun) Type() string { return "bool" }
