package process

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	digits     = "0123456789"
	separators = " -_#:./"

	// maxThreadNameBytes is the length to which the kernel truncates a thread's name.
	maxThreadNameBytes = 15
)

var innerNumber = regexp.MustCompile(`([-_#:/ \[(])\d+([-_#:/ \])])`)

// derivePoolName is what the threads of one pool have in common: their name without their own number.
// Other numbers stay, since "pool-1-thread-3" and "pool-2-thread-3" are in different pools.
func derivePoolName(thread string) string {
	stem := strings.TrimRight(strings.TrimRight(thread, digits), separators)
	if stem == thread && len(thread) < maxThreadNameBytes { // truncation removed the thread's own number
		stem = innerNumber.ReplaceAllString(thread, "$1*$2")
	}
	return cmp.Or(stem, "unnamed")
}
