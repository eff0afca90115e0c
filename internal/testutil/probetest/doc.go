// Package probetest runs the programs that the probes' tests observe.
package probetest
