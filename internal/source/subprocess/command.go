package subprocess

import "os"

// CommandOptions configure StartCommand.
type CommandOptions struct {
	Path          string // of the executable
	Args          []string
	Input, Output *os.File // Output receives stdout and stderr
	Quota         float64  // in CPUs; 0 is unlimited
}

// Command is a running external program.
type Command struct {
	PID int
	// Stop terminates the program and all its descendants, and removes its cgroup. It returns an
	// ExitError if the program had already failed. It is safe to call twice.
	Stop func() error
}

// ExitError describes a program's non-zero exit status or fatal signal.
type ExitError string

func (e ExitError) Error() string { return string(e) }
