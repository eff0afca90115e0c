package scenarios

import (
	"fmt"
	"strings"
)

// ParseQuota reads a quota in CPUs, or as Kubernetes and systemd write it: 500m, 50%.
// Its error names the quota.
func ParseQuota(text string) (cpus float64, err error) {
	number, scale := strings.TrimSpace(text), 1.0
	if thousandths, ok := strings.CutSuffix(number, "m"); ok {
		number, scale = thousandths, 1000
	} else if percent, ok := strings.CutSuffix(number, "%"); ok {
		number, scale = percent, 100
	}
	cpus = parseNumber(number) / scale
	if cpus >= MinQuota && cpus <= MaxQuota {
		return cpus, nil
	}
	return 0, fmt.Errorf("quota must be from %g to %d CPUs, such as 1.5 or 500m, not %.60q", MinQuota, MaxQuota, text)
}

// readQuota returns 0 if the key was left out.
func (r *resolver) readQuota(n *node) float64 {
	if n == nil {
		return 0
	}
	cpus, scales := r.readScaled(n, MaxQuota)
	if scales {
		return r.checkProduct(n, cpus, MinQuota, MaxQuota)
	}
	cpus, err := ParseQuota(r.readScalar(n, "a number of CPUs"))
	if err != nil {
		r.fail(&node{line: n.line}, "%v", err)
	}
	return cpus
}
