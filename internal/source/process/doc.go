// Package process observes an unmodified Linux process and its descendants, through /proc, the
// socket table and the runtime probes. It never writes to, signals or stops them.
package process
