// Package simulation holds the real collector to its promises. Its tests run it
// on the in-memory cluster, in virtual time, through random histories of writes
// and faults, while a checker that shares no code with the rules judges each
// write. CASCADEGC_HISTORIES sets how many histories run, and CASCADEGC_SEED the
// seed of the first.
package simulation
