// Command gc is a garbage collector for Kubernetes objects, and a command line
// that previews and explains deletions. Named kubectl-gc, it is a kubectl plugin.
package main

import (
	"os"

	"github.com/cascadegc/cascadegc/internal/cli"
)

func main() { os.Exit(cli.Main()) }
