// Package cascadegc is a garbage collector for Kubernetes objects. When in doubt,
// it keeps the object and says why. This package has no code: it is the map of the module.
//
// # Where to start
//
//   - To run the collector in your own program, use [github.com/cascadegc/cascadegc/collector].
//   - To ask what a deletion would do, use [github.com/cascadegc/cascadegc/preview].
//   - To have cascades in your tests, on envtest or a fake client, use [github.com/cascadegc/cascadegc/gctest].
//   - The command line is [github.com/cascadegc/cascadegc/cmd/gc].
//
// # The parts of the collector
//
// An event becomes a DELETE along this path. Each part can be used alone.
//
//	server → informers → graph → workqueue → propagation → collector → server
//
// The parts are:
//
//   - [github.com/cascadegc/cascadegc/informers] keeps a graph in step with a cluster.
//   - [github.com/cascadegc/cascadegc/objectmeta] converts a Kubernetes object for the graph, and names the annotations.
//   - [github.com/cascadegc/cascadegc/graph] holds who owns whom. It does no I/O.
//   - [github.com/cascadegc/cascadegc/workqueue] is a fair queue that retries.
//   - [github.com/cascadegc/cascadegc/propagation] has the rules: an object goes in, and a step and its reason come out.
//
// What is exported from these packages keeps working in later releases.
// docs/design.md has the collector's promises, and the layout of internal/.
package cascadegc
