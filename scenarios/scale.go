package scenarios

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

// resolver converts a file's node tree to a Scenario for one machine.
type resolver struct {
	*validator
	*Scenario
	machine          Machine
	overrides        Overrides
	allowedCores     map[int]bool // IDs of the cores that have an allowed CPU
	poolNames        []string
	poolUsed         [MaxPools]bool
	resourceNames    []string
	resourceUsed     [MaxResources]bool
	enclosingAcquire *Step                   // while the steps of an acquire are read
	maxThreadCounts  [MaxPools]setting.Value // each pool's highest max-threads, changes included

	// validateOnly disables the machine-dependent checks while Parse validates a file.
	validateOnly bool
}

var scaledPattern = regexp.MustCompile(`^(\S+?)\s*(?:per|/)\s*(cpu|core)$`)

// readScaled evaluates a value such as "2 per cpu", and reports whether n has that form. The factor
// must be at most maximum. The caller checks the product.
func (r *resolver) readScaled(n *node, maximum float64) (float64, bool) {
	if n == nil {
		return 0, false
	}
	parts := scaledPattern.FindStringSubmatch(units.NormalizeKey(n.text))
	if parts == nil {
		return 0, false
	}
	factor := r.readNumber(&node{key: n.key, line: n.line, text: parts[1]}, 0.001, maximum)
	count := len(r.CPUs)
	if parts[2] == "core" {
		count = len(r.allowedCores)
	}
	return factor * float64(count), true
}

// checkProduct fails if product is outside [minimum, maximum], since clamping it would silently change
// the workload.
func (r *resolver) checkProduct(n *node, product, minimum, maximum float64) float64 {
	switch {
	case r.validateOnly:
	case product > maximum:
		r.fail(n, "%s is %.10g on this machine, and the limit is %s", n, product, formatNumber(maximum))
	case product < minimum:
		r.fail(n, "%s is %.10g on this machine, and the minimum is %s", n, product, formatNumber(minimum))
	}
	return min(max(product, minimum), maximum)
}

func (r *resolver) readScaledNumber(n *node, minimum, maximum float64) float64 {
	x, ok := r.readScaled(n, maximum)
	if ok {
		return r.checkProduct(n, x, minimum, maximum)
	}
	return r.readNumber(n, minimum, maximum)
}

func (r *resolver) readScaledInteger(n *node, fallback, maximum int) int {
	x, ok := r.readScaled(n, float64(maximum))
	if ok {
		return int(r.checkProduct(n, max(math.Round(x), 1), 1, float64(maximum)))
	}
	return r.readInteger(n, fallback, 1, maximum)
}

// readCPUSet reads a list of CPU IDs, or a percentage that selects the first allowed CPUs.
func (r *resolver) readCPUSet(n *node) []int {
	switch {
	case n == nil:
		return nil
	case n.kind == unstable.Array && len(n.children) > 0:
		var ids []int
		for _, item := range r.readList(n, MaxQuota) {
			ids = append(ids, r.readCPU(item))
		}
		return ids
	case strings.HasSuffix(units.NormalizeKey(n.text), "%"):
		return r.CPUs[:max(1, int(math.Round(r.readFraction(n, 0, 1)*float64(len(r.CPUs)))))]
	}
	r.failExpected(n, `a list of CPUs such as [0, 1], or a share such as "25%"`)
	return nil
}

func (r *resolver) readCPU(n *node) int {
	if n == nil {
		return AnyCPU
	}
	id := r.readInteger(n, 0, 0, math.MaxUint16)
	if _, allowed := slices.BinarySearch(r.CPUs, id); !allowed && !r.validateOnly {
		r.fail(n, "CPU %d is not one of the %d allowed here, which lie from %d to %d", id, len(r.CPUs), r.CPUs[0], r.CPUs[len(r.CPUs)-1])
	}
	return id
}
