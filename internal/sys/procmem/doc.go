// Package procmem implements probe.Target for a Linux process. It only reads: it never attaches
// to, signals or writes to the process.
package procmem
