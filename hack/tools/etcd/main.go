// Command etcd is the etcd server, built from its Go module because conda-forge has only 3.4.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
