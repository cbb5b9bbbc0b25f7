// Apidiff holds a module's exported packages to the API of a release.
//
//	apidiff write MODULE EXPORT   writes the API of the module in that folder to the folder EXPORT
//	apidiff check MODULE EXPORT   lists the incompatible changes since, and exits with 1 if there are any
//
// An export is Go declarations without bodies. The compiler's export data would hold
// every dependency too, cannot be reviewed, and changes its format with Go.
//
// It is a module of its own so that users of the library do not require golang.org/x/exp.
package main

import (
	"errors"
	"fmt"
	"go/types"
	"os"

	"golang.org/x/exp/apidiff"
)

func main() {
	err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 || args[0] != "write" && args[0] != "check" {
		return errors.New("usage: apidiff write|check MODULE EXPORT")
	}
	current, err := loadModule(args[1])
	if err != nil {
		return err
	}
	if args[0] == "write" {
		err = writeExport(current, args[2])
		if err != nil {
			return err
		}
	}
	return check(current, args[2]) // after a write, this shows that the export reads back
}

func check(current *module, exportDir string) error {
	released, breaks, err := readExport(current, exportDir)
	if err != nil {
		return err
	}
	api := func(packages []*types.Package) *apidiff.Module {
		return &apidiff.Module{Path: current.path, Packages: packages}
	}
	for _, change := range apidiff.ModuleChanges(api(released), api(current.exported)).Changes {
		if !change.Compatible {
			breaks = append(breaks, errors.New(change.Message))
		}
	}
	return errors.Join(breaks...)
}
