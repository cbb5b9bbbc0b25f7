// Package gctest brings cascading deletion to tests.
//
//   - [Start] runs the collector against envtest, or any other API server.
//   - [NewFake] gives client-go's fake clients the server's deletion rules and
//     cascades. Package crfake does so for controller-runtime's.
//   - [InMemory] runs the collector on a cluster that needs no programs.
//
// Each of them is a [Cluster], into which a [Tree] of synthetic objects can be
// loaded. A tree is written as text or generated at any size.
package gctest
