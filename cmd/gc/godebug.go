//go:build go1.26

// go.mod names the oldest Go that importers may have. The program wants the current
// defaults, above all a GOMAXPROCS that follows its container's CPU limit.
//go:debug default=go1.26

package main
