package cgroup

import (
	"errors"
	"math"
	"regexp"
	"strconv"
)

// ErrThreadLimit is the cause of a crash that IsThreadLimitCrash recognizes.
var ErrThreadLimit = errors.New("cannot create a thread: a system limit is used up (pids.max of this cgroup " +
	"or a parent, ulimit -u or ulimit -v); raise it, or end other processes that share it")

// The output of debug.SetCrashOutput lacks the runtime's first message, so the pattern also matches
// what follows it: the newosproc frame or, when libc is linked, the abort (SI_TKILL) that is all
// the report shows of a failed pthread_create. tpviz has no other C code that aborts.
var threadLimitPattern = regexp.MustCompile(`failed to create new OS thread|pthread_create failed|` +
	`runtime\.newosproc\(|^SIGABRT: abort\nPC=\S+ m=\d+ sigcode=18446744073709551610\n`)

// IsThreadLimitCrash reports whether crashReport, from the Go runtime, is that of a failed thread creation.
func IsThreadLimitCrash(crashReport string) bool { return threadLimitPattern.MatchString(crashReport) }

// ReadAvailableThreads returns how many more threads the visible pids limits allow this process, or
// math.MaxInt without one.
func (t *Tree) ReadAvailableThreads() int {
	groups, controller := t.readMembership(Self), "pids"
	if _, isV1 := groups[controller]; !isV1 {
		controller = unified
	}
	available := math.MaxInt
	for _, group := range listAncestors(groups[controller]) {
		directory := t.findDirectory(controller, group)
		if maxTasks, err := strconv.Atoi(t.readFile(directory, "pids.max")); err == nil && directory != "" {
			inUse, _ := strconv.Atoi(t.readFile(directory, "pids.current"))
			available = min(available, max(maxTasks-inUse, 0))
		}
	}
	return available
}
