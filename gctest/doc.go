// Package gctest brings cascading deletion to tests.
//
// A [Tree] is a synthetic set of objects and their owners, written as text or
// generated at any size. [Cluster.Load] creates it in a cluster.
package gctest
