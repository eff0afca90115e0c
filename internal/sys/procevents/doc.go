// Package procevents receives Linux's notifications of threads and processes that start and exit,
// which reveal those that live between two polls of /proc.
package procevents
