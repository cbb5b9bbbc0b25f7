// Package bench holds the in-memory benchmarks, each beside a peer in the same
// run. Those on a real API server are the program in bench/cluster.
package bench
